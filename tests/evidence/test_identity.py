import pytest

from bakeoff.store.identity import same_model


@pytest.mark.parametrize(
    ("requested", "reported", "same"),
    [
        ("gpt-5", "gpt-5-2025-08-07", True),
        ("claude-x-4", "claude-x-4-20260101", True),
        ("claude-x-latest", "claude-x-20260101", True),
        ("gpt-4", "gpt-4-0613", True),
        ("openai/gpt-5", "gpt-5-2025-08-07", True),
        ("z-ai/glm-5:nitro", "Z-AI/GLM-5", True),
        ("gemini-3-pro", "models/gemini-3-pro", True),
        ("gpt-5", "gpt-5-mini-2025-08-07", False),
        ("gpt-5", "gpt-5.1", False),
        ("gpt-5-2025-08-07", "gpt-5", False),
        ("gpt-5-2025-08-07", "gpt-5-2025-10-03", False),
        ("deepseek-r1", "deepseek-r1-0528", False),
        ("one/model", "other/model", False),
        ("llama3:70b", "llama3:8b", False),
        ("a", "a-99999999", False),
    ],
)
def test_only_the_same_name_or_its_dated_snapshot_matches(requested, reported, same):
    assert same_model(requested, reported) == same
