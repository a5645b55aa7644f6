"""Running git."""

import os
from collections.abc import Collection
from pathlib import Path

from bakeoff.errors import UserError
from bakeoff.sandbox import processes

_SECONDS = 3600
_NO_USER_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder: Path, *words: str, stdin: bytes = b"", fine: Collection[int] = (0,), users_config: bool = False) -> str:
    """Never call it on a folder that an agent has written to: a repository's config can name programs to run."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_") or "SSH" in name}
    env |= {"GIT_TERMINAL_PROMPT": "0", **({} if users_config else _NO_USER_CONFIG)}
    done = processes.run(["git", *words], cwd=folder, env=env, timeout_s=_SECONDS, stdin=stdin)
    if done.ending != "exit" or done.code not in fine:
        raise UserError(f"git {words[0]} {done.how}: {done.output_tail}")
    return done.stdout


def tracked_files(tree: Path) -> dict[str, str]:
    """The mode and the content's id of each file in the index, by its name."""
    entries = (line.partition("\t") for line in git(tree, "ls-files", "--stage", "-z").split("\0") if line)
    return {name: version for version, _, name in entries}


def fetch(source: str, commit: str, tree: Path, depth: int) -> None:
    """Makes an empty folder a repository that holds a commit, some history, and no trace of any later commit."""
    git(tree, "init", "--quiet", "--template=", *(["--object-format=sha256"] if len(commit) == 64 else []))
    try:
        git(tree, "fetch", "--quiet", "--no-tags", f"--depth={depth}", "--", source, commit, users_config=True)
    except UserError as error:
        raise UserError(f"{source}: cannot fetch the commit {commit}: {error}") from None
    git(tree, "checkout", "--quiet", "-B", "main", commit)
    with (tree / ".git" / "config").open("a") as config:
        config.write("[user]\n\tname = agent\n\temail = agent@localhost\n")
    (tree / ".git" / "FETCH_HEAD").unlink(missing_ok=True)  # it says where the later history is
