"""Keeping a run within the limit on open files, which is 256 on a Mac."""

import resource
from functools import cache

from bakeoff.config.model import Comparison
from bakeoff.errors import UserError
from bakeoff.terminal import say

_BASE = 48  # the interpreter's, Snakemake's, and those of the threads that only check and write
_PER_CALL = 4  # its lock, its log, and the record or input at hand; each lane adds a connection that it keeps alive
_PER_PROGRAM = 12  # pipes, a scratch folder's lock, and a relay's sockets


def calls_at_once(comparison: Comparison) -> int:
    """The config's `concurrency`, or as much of it as the limit allows once it is raised as far as is needed."""
    lanes = comparison.all_lanes
    runs_programs = any(lane.has_workspace for lane in lanes) or any(case.runs_code for case in comparison.cases)
    per_call = _PER_CALL + len(lanes) + _PER_PROGRAM * runs_programs
    return _within_limit(comparison.concurrency, per_call, *resource.getrlimit(resource.RLIMIT_NOFILE))


@cache
def _within_limit(wanted: int, per_call: int, soft: int, hard: int) -> int:
    needed = _BASE + wanted * per_call
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return wanted
    allowed = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
    if allowed > soft:
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
        return _within_limit(wanted, per_call, allowed, hard)
    if (possible := (allowed - _BASE) // per_call) < 1:
        raise UserError(f"Only {allowed} files may be open at once. Raise that with `ulimit -n {needed}`.")
    say(f"Warning: `ulimit -n` is {allowed}, so concurrency is {possible}. For {wanted}, raise it to {needed}.")
    return possible
