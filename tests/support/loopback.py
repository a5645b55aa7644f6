"""Third-party programs run only where loopback is the whole network, with an empty home and a clean environment."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from bakeoff.sandbox.confinement import fault_of

_INSIDE = "BAKEOFF_TEST_IN_LOOPBACK"


def loopback_only(test):
    """Runs the test again in a network namespace of its own, together with the mock that it starts."""

    @functools.wraps(test)
    def run(*args, **kwargs):
        if os.environ.get(_INSIDE):
            assert Path("/proc/self/net/route").read_text().splitlines()[1:] == []
            return test(*args, **kwargs)
        if fault_of("bubblewrap"):
            pytest.skip("bubblewrap is needed to cut the agent CLIs off from the network")
        node = os.environ["PYTEST_CURRENT_TEST"].removesuffix(" (call)")
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "home").mkdir()
            done = subprocess.run(
                [
                    *(shutil.which("bwrap"), "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"),
                    *(sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={folder}/t", node),
                ],
                cwd=Path(__file__).resolve().parents[2],
                env={_INSIDE: "1", "BAKEOFF_NO_SKIPS": "1", "HOME": f"{folder}/home"}
                | {name: os.environ.get(name, "") for name in ("PATH", "BAKEOFF_LITELLM_PYTHON")},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=600,
            )
        assert done.returncode == 0, done.stdout + done.stderr
        return None

    return run
