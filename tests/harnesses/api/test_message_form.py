"""A case's messages are sent as they are written. Their form is in no key, yet an edit to it is noticed."""

import json

from support.provider import Answer

CASE = """\
checks: [{kind: equals, expected: ok}]
tools: [{name: clock, cache_control: {type: ephemeral}}]
messages:
  - {role: developer, content: 42, name: null}
  - role: user
    content:
      - {type: image_url, image_url: {url: "https://example.com/a.png", detail: low}}
      - {type: text, text: When was this?}
  - {role: assistant, content: null, tool_calls: [{id: a, name: clock}]}
  - {role: tool, tool_call_id: a, content: null}
"""
STORED_DIGEST = "754630faaa5e473ece4dec70c2a9201d"  # of this case, in the evidence of the first release


def test_null_is_no_text_and_the_case_keeps_its_key(project, provider):
    project.write("cases/one/case.yaml", CASE)
    project.run()
    first, _, assistant, tool = provider.calls[0].body["messages"]
    assert (first, assistant["content"], tool["content"]) == ({"role": "developer", "content": "42"}, None, "null")
    assert project.comparison().cases[0].prompt_digest == STORED_DIGEST


def test_an_edit_to_an_images_detail_buys_an_answer_and_going_back_buys_none(project, provider):
    provider.respond = lambda call: call.body["messages"][1]["content"][0]["image_url"]["detail"]
    for detail, calls in ("low", 1), ("high", 1), ("low", 0):
        project.write("cases/one/case.yaml", CASE.replace("low", detail))
        assert (project.run()[0]["answer"], provider.new_calls()) == (detail, calls)


def test_an_answer_from_before_the_form_was_sent_is_kept_and_confounds_a_mix(project, provider):
    project.write("cases/one/case.yaml", CASE)
    project.run()
    (path,) = project.evidence.rglob("attempt*.json")
    attempt = json.loads(path.read_bytes())
    del attempt["form_digest"], attempt["reply"]["facts"]["corrections"]
    path.unlink()
    path.write_text(json.dumps(attempt))
    project.configure(lanes={"a": project.lane("a"), "b": project.lane("b")})
    project.run()
    assert [call.model for call in provider.calls] == ["a", "b"]
    assert "sent_as_written" in project.summary()["versus_baseline"]["b"]["varies"]


def test_deepseek_is_asked_for_json_and_told_the_schema_and_gemini_is_sent_no_penalty(project, provider, monkeypatch):
    monkeypatch.setenv("KEY", "made-up-key")
    schema = {"type": "object", "properties": {"queue": {"type": "string"}}}
    form = {"type": "json_schema", "json_schema": {"name": "ticket", "schema": schema}}
    project.case("one", response_format=form, settings={"frequency_penalty": 0.5})
    models = {"deepseek": "deepseek-flash", "gemini": "gemini-3-flash"}
    project.configure(
        lanes={name: project.lane(model, provider=name, api_key_env="KEY") for name, model in models.items()}
    )
    provider.respond = lambda call: Answer("ok")
    assert [row["status"] for row in project.run()] == ["pass", "pass"], provider.refused
    sent = {call.model: call.body for call in provider.calls}
    assert sent["deepseek-flash"]["response_format"] == {"type": "json_object"}
    assert json.dumps(schema) in sent["deepseek-flash"]["messages"][0]["content"]
    said = " ".join(project.bakeoff("lint").said.split())
    assert "production would have to do the same" in said and "no field for frequency_penalty" in said
