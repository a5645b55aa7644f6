import pytest


@pytest.fixture
def answered(project, provider):
    """Three cases in two lanes. The second lane fails c03."""
    lanes = {"heron": project.lane("acme/heron-9b"), "otter": project.lane("zenith/otter-2")}
    project.configure(lanes=lanes, attempts=1)
    project.cases(3, checks=[{"kind": "contains", "expected": "done"}])
    provider.respond = lambda call: (
        f"I am {call.model}. {'Here' if 'heron' in call.model else 'So'} it is: "
        + ("no idea" if "otter" in call.model and "c03" in call.prompt else "done")
    )
    project.run()
    provider.new_calls()
    return project
