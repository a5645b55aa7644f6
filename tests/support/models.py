"""The demo's real models, downloaded into the user's own cache when they are absent."""

import pytest
import yaml

from bakeoff.errors import UserError
from bakeoff.harnesses.local.weights import from_hub
from bakeoff.installation import BUNDLE


def real_lane(name="smollm2-135m", project=BUNDLE):
    """That lane of a project's config, with its weights ready. Skips the test if they cannot be had."""
    pytest.importorskip("xllamacpp", reason="the `local` extra is not installed")
    lane = yaml.safe_load((project / "config/config.yaml").read_text())["lanes"][name]
    try:
        from_hub(lane["model"], lane.get("revision"), None, print)
    except UserError as error:
        if not str(error).startswith("cannot download"):
            raise
        pytest.skip(f"the hub cannot be reached: {error}")
    return lane | {"threads": 1}
