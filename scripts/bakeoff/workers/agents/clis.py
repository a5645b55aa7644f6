"""The agent CLIs, by the name of their harness."""

from bakeoff.workers.agents import claude_code, codex, gemini_cli, kimi, opencode, qwen_code

CLIS = {
    "codex": codex.CLI,
    "opencode": opencode.CLI,
    "claude-code": claude_code.CLI,
    "gemini-cli": gemini_cli.CLI,
    "qwen-code": qwen_code.CLI,
    "kimi": kimi.CLI,
}
