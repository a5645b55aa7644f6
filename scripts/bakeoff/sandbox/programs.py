"""What a program needs in a sandbox: the folders it is installed in, and an environment with no keys."""

import os
import re
import shutil
import site
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from bakeoff.installation import PACKAGE

_INTERPRETER = re.compile(r"python[\d.]*|sh|bash|node|ruby|perl|Rscript")
_BESIDE_BIN = ("lib", "lib64", "libexec", "include", "pyvenv.cfg")
_MARKS_OF_A_PREFIX = ("pyvenv.cfg", "conda-meta", "release", "VERSION")  # Python, conda, Java and Go
_HARMLESS = ("LANG", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME", "LD_LIBRARY_PATH", "JAVA_HOME", "RUSTUP_TOOLCHAIN")
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")


def search_path() -> list[str]:
    return [entry for entry in os.get_exec_path() if entry.startswith("/")]


def find_program(name: str) -> str | None:
    if name == "python":
        return sys.executable
    if "/" in name and not name.startswith("/"):
        return None
    return shutil.which(name, path=os.pathsep.join([*search_path(), str(Path(sys.executable).parent)]))


def located(word: str, project: Path) -> str:
    """A relative path to something in the project is made absolute, since the working folder is elsewhere."""
    path = project.absolute() / os.path.expanduser(word)  # noqa: PTH111  (Path's raises on an unknown user)
    is_path = "/" in word or ("." in word and not find_program(word))
    return str(path) if is_path and os.path.exists(path) else word  # noqa: PTH110


def script_of(command: Sequence[str]) -> str | None:
    """The file that a command runs, unless that is a program on PATH."""
    if not _INTERPRETER.fullmatch(command[0].rpartition("/")[2]):
        return command[0] if "/" in command[0] else None
    words = [word for word in command[1:] if word not in ("-u", "-B", "-I")]
    return words[0] if words and not words[0].startswith("-") else None


def _around(folder: Path) -> Iterator[Path]:
    """A folder of programs, and what they load. Not the whole parent: ~/.local and ~/.cargo hold credentials too."""
    yield folder
    if folder.name == "shims" or (
        folder.name == "bin" and any(os.path.lexists(folder.parent / mark) for mark in _MARKS_OF_A_PREFIX)
    ):
        yield folder.parent
    if folder.name == "bin":
        yield from (folder.parent / name for name in _BESIDE_BIN)


def installation_of(program: Path, depth: int = 3) -> Iterator[Path]:
    """The program, the package that it is part of, and the same for the interpreter on its first line."""
    yield program
    real = Path(os.path.realpath(program))
    if "node_modules" in real.parts:
        yield Path(*real.parts[: real.parts.index("node_modules") + 1])
    for folder in {program.parent, real.parent}:
        if folder.name == "bin":
            yield from _around(folder)
    try:
        with real.open("rb") as file:
            first = file.readline(512)
    except OSError:
        return
    if depth and first.startswith(b"#!"):
        for word in os.fsdecode(first[2:]).split():
            if found := shutil.which(word):
                yield from installation_of(Path(found).absolute(), depth - 1)


def _rustup_home() -> Path:
    """Where the toolchains lie that rustup's `cargo` and `rustc` start. It holds no credentials, as ~/.cargo does."""
    return Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup").absolute()


def tools() -> Iterator[Path]:
    """The running interpreter and the programs on PATH."""
    yield from (Path(sys.prefix), Path(sys.base_prefix), PACKAGE, *installation_of(Path(sys.executable)))
    yield _rustup_home()
    if site.ENABLE_USER_SITE:
        yield Path(site.getusersitepackages())
    for entry in search_path():
        yield from _around(Path(entry))
    yield from (Path(os.environ[name]) for name in _CERTIFICATES if os.environ.get(name, "").startswith("/"))


def clean_environment(folder: Path, *, network: bool, own_python: bool = True) -> dict[str, str]:
    """Makes an empty home and a folder for temporary files in `folder`. Of the user's variables, only a few pass."""
    for name in ("home", "tmp"):
        (folder / name).mkdir(exist_ok=True)
    names = (*_HARMLESS, *_CERTIFICATES, *(_PROXIES if network else ()))
    python = str(Path(sys.executable).parent)
    environment = {
        "LANG": "C.UTF-8",
        **{name: os.environ[name] for name in names if name in os.environ},
        "PATH": os.pathsep.join([python, *search_path()] if own_python else [*search_path(), python]),
        "HOME": str(folder / "home"),
        "TMPDIR": str(folder / "tmp"),
        "TERM": "dumb",
        "NO_COLOR": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONUTF8": "1",
    }
    if site.ENABLE_USER_SITE:
        environment["PYTHONUSERBASE"] = site.getuserbase()
    if os.path.isdir(_rustup_home()):  # noqa: PTH112
        environment["RUSTUP_HOME"] = str(_rustup_home())
    if any(name in environment for name in _PROXIES):
        direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        environment["no_proxy"] = environment["NO_PROXY"] = ",".join(filter(None, [direct, "127.0.0.1,localhost"]))
    return environment


def through_proxy(url: str) -> dict[str, str]:
    """The variables that send all but loopback to a proxy, in place of the user's own."""
    direct = dict.fromkeys(("no_proxy", "NO_PROXY"), "127.0.0.1,localhost,::1")
    return dict.fromkeys(_PROXIES, url) | direct
