"""Puts the checkout's commit into the wheel, so that an installed bakeoff can name it in receipts."""

import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CommitHook(BuildHookInterface):
    def initialize(self, version, build_data):
        self._folder = tempfile.TemporaryDirectory()
        if version == "standard" and Path(self.root, ".git").exists():
            with suppress(OSError, subprocess.CalledProcessError):
                file = Path(self._folder.name, "COMMIT")
                file.write_bytes(subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=self.root))
                build_data["force_include"][str(file)] = "bakeoff/bundle/COMMIT"

    def finalize(self, version, build_data, artifact_path):
        self._folder.cleanup()
