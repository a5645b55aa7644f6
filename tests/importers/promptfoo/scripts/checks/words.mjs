export const short = async (output, context) => output.length <= context.config.most;
