from mirror import mirrored


def get_assert(output, context):
    return output == mirrored(output)


def short(output, context):
    return {"pass": len(output) <= context["config"]["most"], "score": 1.0, "reason": "Counted the letters"}
