"""misread/ is what the first release stored of answers whose number it misread, with the retries of those it failed."""

import shutil
from pathlib import Path

import bakeoff


def test_a_corrected_check_buys_only_the_retry_that_is_newly_needed(tmp_path):
    """The retry of `wrong` stands, though today it would be told that it gave ½ and not 2."""
    sample = shutil.copytree(Path(__file__).with_name("misread"), tmp_path / "project")
    assert bakeoff.plan(sample)["retries"] == 0  # production has no answer key, so none could count
    with (sample / "config/config.yaml").open("a") as config:
        config.write("attempts: 2\n")
    plan = bakeoff.plan(sample)
    assert (plan["calls"], plan["retries"]) == (0, 1)
    endings = {row["case"]: (row["status"], row["attempts"]) for row in bakeoff.results(sample).cells}
    assert (endings["sums/right"], endings["sums/wrong"]) == (("pass", 1), ("fail", 2))
    assert endings["sums/part"][0] != "pass"
