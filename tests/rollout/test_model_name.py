import pytest
import yaml

from support.rollouts import command, line, write_log


@pytest.mark.parametrize("asked", ["gpt-4.1", "openai/gpt-4.1"])
def test_the_gateway_serves_the_name_that_the_log_asked_for(project, asked):
    (project.folder / "config/config.yaml").unlink()
    log = write_log(project, "log.jsonl", [line(n, asked) for n in range(4)])
    command(project, "import", log, "--candidate", "acme/small", "--provider", "openrouter")
    done = command(project, "export", "--share", "0")
    [entry] = yaml.safe_load(done.stdout)["model_list"]
    assert (entry["model_name"], entry["litellm_params"]["model"]) == (asked, "openrouter/openai/gpt-4.1")
    assert f"for the model {asked}." in done.said
