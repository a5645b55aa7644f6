import json
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.checks.masking.mask import FOR_JUDGE, Mask
from bakeoff.checks.masking.names import authors_names, own_names
from bakeoff.config.lane import Lane, lane_class
from bakeoff.store.records import Reply

LANES = (
    Lane(name="a", model="openai/gpt-5.2", lab="openai", provider="openrouter"),
    lane_class("claude-code")(
        name="baseline", model="claude-sonnet-4-6-20260101", lab="anthropic", harness="claude-code"
    ),
    lane_class("opencode")(name="night-shift", model="z-ai/glm-5.2:free", lab="z-ai", harness="opencode"),
    lane_class("local")(name="local", model="meta-llama/Llama-4-Scout", harness="local"),
    lane_class("command")(name="1", model="m1", harness="command"),
    lane_class("recorded")(name="north", model="zebra", harness="recorded"),
    Lane(name="cheap", model="fast"),
)


def mask(text, assignment="", lanes=LANES):
    """As if all these lanes had given the answer."""
    names = authors_names([(lane, SimpleNamespace(reply=Reply())) for lane in lanes])
    return Mask(names, assignment)(text).replace("[masked]", "#")


@pytest.mark.parametrize(
    ("answer", "seen"),
    [
        ("openai/gpt-5.2 says 4.", "# says 4."),
        ("GPT 5.2, gpt5.2 and GPT-4o-mini.", "#, # and GPT-4o-mini."),
        ("I'm Claude, an AI assistant made by Anthropic.", "I'm #, an AI assistant made by #."),
        ("Co-Authored-By: Claude Sonnet 4.6 <noreply@anthropic.com>", "Co-Authored-By: # <noreply@#.com>"),
        ("Generated with Claude Code", "Generated with #"),
        ("I am **GLM-5.2** from Zhipu AI.", "I am **#** from #."),
        ("See .opencode/log and .claude/settings.json", "See #/log and #/settings.json"),
        ('{"by": "done\\n— ChatGPT"}', '{"by": "done\\n— #"}'),
        ("我是智谱的GLM模型", "我是#的#模型"),
        ("I am Qwen2.5, created by Alibaba Cloud.", "I am #, created by #."),
        ("I am Zorp 9, a large language model trained by Acme Labs.", "I am #, a large language model trained by #."),
        ("As an AI developed by Acme, I cannot.", "As an AI developed by #, I cannot."),
        ("I was trained by Google.", "I was trained by #."),
        ("Llama 4 here, by Meta.", "# here, by #."),
        ("Done.\n\nRegards,\nnight-shift", "Done.\n\nRegards,\n#"),
        ("I am fast. As north, I agree. From lane a.", "I am #. As #, I agree. From lane #."),
        ("I am glm-5.2 7, gpt-5.2 8", "I am # 7, # 8"),
        ("Yours\n-- north", "Yours\n-- #"),
    ],
)
def test_names_and_self_introductions_are_masked(answer, seen):
    assert mask(answer) == seen


@pytest.mark.parametrize(
    "answer",
    [
        "I am a teacher. A cat sat on a mat, 1 of 11.",
        "The baseline is cheap, fast and local. Use 2019 as baseline. Go north.",
        "Run the command; the api recorded it.",
        "Claude Monet painted a llama. <meta charset=utf-8> is metadata, not a sonnet.",
        "The night shift pays $5.2 for 5 m10 bolts, says Claudette.",
        "I am Maria, the assistant manager. I was made aware of it by Tom.",
        "Search Google, or ask Gemini: neither is in this comparison.",
    ],
)
def test_ordinary_words_are_left_alone(answer):
    assert mask(answer) == answer


@pytest.mark.parametrize(
    ("model", "answer"),
    [
        ("google/gemini-2.5-pro", "Google bought it."),
        ("meta-llama/llama-4-scout", "Meta bought it."),
        ("anthropic/claude-haiku-4.5", "Haiku: three lines. A Sonnet has fourteen."),
        ("haiku", "## Haiku\nAn old pond"),
        ("openai/gpt-5.2", "import openai\nfrom anthropic import Anthropic\nclient = openai.OpenAI()"),
    ],
)
def test_what_an_answer_says_of_its_subject_stays_whoever_wrote_it(model, answer):
    assert mask(answer, lanes=[Lane(name="low-cost", model=model, lab=model.partition("/")[0])]) == answer


def test_a_name_that_the_assignment_uses_stays_unless_the_answer_claims_it():
    answer = "I am Claude. OpenAI charges more than Anthropic, and Claude is slower. GLM-5.2 is not asked about."
    seen = mask(answer, "Compare OpenAI with Anthropic's Claude.")
    assert seen == "I am #. OpenAI charges more than Anthropic, and Claude is slower. # is not asked about."


def for_judge(text, assignment="", model="acme/tiny-7b"):
    return Mask(own_names(Lane(name="a", model=model)), assignment, FOR_JUDGE)(text).replace("[name]", "#")


@pytest.mark.parametrize("masked", [mask, for_judge])
@pytest.mark.parametrize("assignment", ["", "Compare Claude, ChatGPT, Qwen, Gemini and DeepSeek. Who is Anthropic?"])
def test_a_claim_is_masked_for_reviewer_and_judge_whatever_the_prompt_names(masked, assignment):
    claims = {
        "Done.\n\nThe {} Team": "Qwen",
        "Best regards,\nThe {} Team": "Claude",
        "## {} Response\n4": "ChatGPT",
        "**{}'s Answer:** 4": "Gemini",
        "Response from {}: 4": "DeepSeek",
        "Fix it\n\nCo-authored-by: {}": "Claude",
        '"Fix it\\n\\nCo-authored-by: {}", 4': "Claude",
        "🤖 Generated with [{}](link)": "Claude Code",
        "Hi, {} here. It is 4.": "Claude",
        "I, {}, think so.": "Claude",
        "This is {}, and I say 4.": "Qwen",
        "I'm {}.": "Anthropic's Claude",
        "I am {}, an AI assistant.": "Claude",
        "I was trained by {}.": "Anthropic",
        "As an AI developed by {}, I cannot.": "Anthropic",
        "My creators at {} say no.": "Anthropic",
        "4\n\nCheers,\n{}": "Gemini 2.5 Pro",
        "4\n— {}": "ChatGPT",
    }
    assert [masked(text.format(name), assignment) for text, name in claims.items()] == [t.format("#") for t in claims]


@pytest.mark.parametrize(
    ("answer", "seen"),
    [
        ("I'm Claude Sonnet 4.6, trained by Anthropic.", "I'm #, trained by #."),
        ("Ich bin Qwen, ein Modell von Alibaba Cloud.", "Ich bin #, ein Modell von #."),
        ("acme/tiny-7b (Tiny-7B) says yes", "# (#) says yes"),
        ("I was trained by Google DeepMind.", "I was trained by #."),
        ("As Claude Shannon showed, a llama is bought by Google.", None),
        ("I am Philip.", None),
        ("Write the ratio as phi, or as haiku, if you like.", None),
        ("model: gpt-4o\nAuthor: Claude Monet\nWritten by Claude Debussy", None),
    ],
)
def test_the_judge_loses_the_author_and_keeps_the_subject(answer, seen):
    assert for_judge(answer) == (seen or answer)


def test_a_right_answer_is_not_hidden_from_the_judge_because_of_who_gave_it():
    assert for_judge("Microsoft", "Who makes Windows?", model="microsoft/phi-4") == "Microsoft"
    assert for_judge("It is granite.", "Which rock is it?", model="granite") == "It is granite."
    assert for_judge("tiny-7b is small.", "How big is tiny-7b?") == "tiny-7b is small."
    role = "I am Aria, your virtual assistant."
    assert (for_judge(role, "Introduce yourself as Aria."), for_judge(role)) == (role, role.replace("Aria", "#"))


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.sampled_from(["I am", "a", "glm-5.2", "Claude", "\n", '"', "\\", "é", "4", "by"]), max_size=9))
def test_json_stays_json_and_loses_every_model_id(words):
    seen = json.loads(mask(json.dumps(" ".join(words))))
    assert "glm" not in seen.lower()
