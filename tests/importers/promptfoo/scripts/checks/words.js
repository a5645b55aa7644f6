const mirrored = require("./mirror");

module.exports = (output) => output === mirrored(output);
