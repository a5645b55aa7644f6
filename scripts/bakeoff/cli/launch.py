"""Running the bundled workflow in this process, and reading the exit code from its records."""

import argparse
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from importlib.util import find_spec
from pathlib import Path
from types import FrameType
from typing import Any

from bakeoff.errors import UserError
from bakeoff.installation import BUNDLE
from bakeoff.terminal import say

PROFILES = BUNDLE / "workflow" / "profiles"
_OWN_ARGUMENTS = ("--workflow-profile", str(PROFILES / "default"), "--snakefile", str(BUNDLE / "Snakefile"))
_NOISE = ("Assuming ", "Failed to setup log file")  # of Snakemake's; bakeoff names a folder that it cannot write


def launch(arguments: Sequence[str]) -> int:
    """`arguments` are Snakemake's."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupted_before_the_start)
    # Imports leave no garbage, and the collector would walk through all of them again and again.
    gc.disable()
    from snakemake.cli import args_to_api, parse_args
    from snakemake.exceptions import print_exception

    from bakeoff.pipeline.console import print_closing, read_summary
    from bakeoff.pipeline.workflow import Pipeline
    from bakeoff.scoring.outcomes import BY_CHOICE

    gc.freeze()
    gc.enable()
    words = _with_slurm_profile(arguments)
    config_options = _config_options(words)
    logging.raiseExceptions = False  # on a full disk, each line of Snakemake's own log would print a traceback
    logging.getLogger("snakemake.logging").addFilter(lambda record: not str(record.msg).startswith(_NOISE))
    try:
        with _without_profile_line():
            parser, parsed = parse_args([*_OWN_ARGUMENTS, *words])
        vars(parsed).update(config_options)
        if not args_to_api(parsed, parser):
            return 2
    except SystemExit as end:
        if end.code:
            return 2
    except Exception as error:  # as Snakemake's own main does
        print_exception(error)
        return 2
    pipeline = Pipeline.current
    if pipeline is None or not pipeline.results_are_current():
        return 0
    if not pipeline.reported:
        print_closing(pipeline.comparison)
    lanes = read_summary(pipeline.comparison).lanes.values()
    if any(f.layer == "setup" and f.detail not in BY_CHOICE for lane in lanes for f in lane.failures):
        return 2
    return 0 if all(lane.accepted + lane.unchecked + lane.left == lane.cells for lane in lanes) else 1


@contextmanager
def _without_profile_line() -> Iterator[None]:
    """Snakemake prints which profiles it uses, and bakeoff's own are nothing that the user chose."""
    printed = io.StringIO()
    try:
        with redirect_stderr(printed):
            yield
    finally:
        lines = printed.getvalue().splitlines(keepends=True)
        sys.stderr.writelines(line for line in lines if "for setting default command line arguments" not in line)


def _config_options(words: Sequence[str]) -> dict[str, Any]:
    """All of --config and --configfile, of which Snakemake would keep only the last.

    The files are read here first, since Snakemake meets a mistake in one with a traceback.
    """
    from bakeoff.config.loading import read_document

    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, argument_default=argparse.SUPPRESS)
    parser.add_argument("--config", "-C", nargs="*", action="extend")
    parser.add_argument("--configfile", "--configfiles", nargs="*", action="extend", type=Path)
    options = vars(parser.parse_known_args(words)[0])
    for file in options.get("configfile", ()):
        read_document(Path.cwd() / file, Path.cwd())
    return options


def _with_slurm_profile(arguments: Sequence[str]) -> list[str]:
    """`--profile slurm` names the bundled profile. The user's own of that name, if there is one, goes on top of it."""
    from snakemake.cli import get_profile_dir

    words: list[str] = []
    for word in arguments:
        words += ["--profile", "slurm"] if word == "--profile=slurm" else [word]
        if words[-2:] == ["--profile", "slurm"]:
            words[-1:] = [str(PROFILES / "slurm"), *(words[-2:] if get_profile_dir("slurm") else [])]
            if find_spec("snakemake_executor_plugin_slurm") is None:
                raise UserError("--profile slurm needs the executor plugin. Install bakeoff with its `slurm` extra.")
    return words


def _interrupted_before_the_start(number: int, frame: FrameType | None) -> None:
    say("Interrupted.")
    os._exit(130)
