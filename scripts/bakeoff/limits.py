"""Sizes past which input is refused. docs/config.md lists them."""

MIB = 1024 * 1024

YAML_BYTES = 4 * MIB
YAML_NODES = 200_000  # counted with aliases expanded
NESTING = 64
PROMPT_BYTES = 16 * MIB
INPUT_BYTES = 64 * MIB
INPUT_FILES = 10_000
TABLE_BYTES = 256 * MIB
TABLE_ROWS = 200_000
TABLE_CELLS = 20_000_000  # rows × columns
FILLED_BYTES = 1024 * MIB  # of all the texts of one case folder, with its rows filled in
CELLS = 1_000_000
REPLY_BYTES = 64 * MIB  # on the wire, where a stream spends some 200 bytes on each token
LOG_BYTES = 64 * MIB
LOG_RECORD_CHARACTERS = 32 * MIB  # of one line of a log that is imported
LOG_SAMPLE_BYTES = 96 * MIB  # of the requests that are drawn from it
OUTPUT_BYTES = 256 * MIB  # all files that one attempt leaves
OUTPUT_FILES = 10_000
JUNIT_BYTES = 64 * MIB  # of one run of a repository's tests
CHECK_OUTPUT_CHARACTERS = 20_000
TOOL_SECONDS = 120.0  # for an MCP server to start, or to answer one call
REGEX_SECONDS = 2.0
NOTE_CHARACTERS = 20_000  # in a mark
MARK_MINUTES = 100_000
CRITERIA = 50  # in one rubric
JUDGED_CHARACTERS = 400_000  # of one answer with its files, and of a task with its inputs

# What a program and all its descendants may take at one time. `limits` changes them, in the config or on a check.
AGENT_LIMITS = {"memory_gib": 8.0, "processes": 4096.0, "disk_gib": 20.0}
CHECK_LIMITS = {"memory_gib": 4.0, "processes": 4096.0, "disk_gib": 10.0}
