"""Cases that ask the same count once."""

import json

from support.provider import Answer


def table(project, rows, name="t", prompt="{{ question }}", **keys):
    project.case(name, prompt, table="rows.json", **keys)
    project.write(f"cases/{name}/rows.json", json.dumps(rows))


def units(project):
    return {case.name: case.sampling_unit for case in project.comparison().cases}


def test_three_questions_pasted_twenty_times_prove_no_switch_and_sixty_do(project, provider):
    project.configure(lanes={"big": project.lane("big"), "small": project.lane("small")})
    cost = {"big": 0.01, "small": 0.001}
    provider.respond = lambda call: Answer(
        "ok", usage={"prompt_tokens": 1, "completion_tokens": 1, "cost": cost[call.model]}
    )
    switches = []
    for distinct in (3, 60):
        table(project, [{"id": n, "question": f"Question {n % distinct}"} for n in range(60)])
        project.run()
        switches.append(project.summary()["recommendation"]["answer"] == "switch")
    assert switches == [False, True]


def test_only_duplicates_change_their_unit_across_folders_and_spacing(project):
    project.case("a", "Same question")
    table(project, [{"id": 1, "question": " Same  question\n"}, {"id": 2, "question": "Another"}])
    project.case("with-input", "Same question")
    project.write("cases/with-input/inputs/notes.txt", "Notes")
    assert units(project) == {"a": "a", "t/1": "a", "t/2": "t/2", "with-input": "with-input"}


def test_groups_are_joined_only_where_they_ask_the_same_throughout(project):
    chats = {"x": ["Hi", "Refund"], "y": ["Hi", "Parcel"], "z": ["Hi", "Refund"]}
    rows = [{"id": chat + text, "chat": chat, "question": text} for chat in chats for text in chats[chat]]
    table(project, rows, group_column="chat")
    assert list(units(project).values()) == ["/chat/x"] * 2 + ["/chat/y"] * 2 + ["/chat/x"] * 2


def test_repeats_in_a_random_sample_of_traffic_stay_apart(project):
    table(project, [{"id": n, "question": "Hi"} for n in range(2)], from_traffic=True)
    assert len(set(units(project).values())) == 2


def test_a_row_that_differs_only_in_what_a_lane_fills_in_is_no_duplicate(project):
    project.configure(lanes={"a": project.lane("a", system="Answer in {{ language }}")})
    table(project, [{"id": name, "question": "Hi", "language": name} for name in ("de", "fr")], template="jinja")
    assert len(set(units(project).values())) == 2
