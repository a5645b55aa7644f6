import pytest

from bakeoff.sandbox import confinement

# Landlock as today's kernel has it, and with only what Debian 12's has: the rest then falls to the gatekeeper.
_SANDBOXES = {"bubblewrap": None, "landlock": None, "landlock 2": 2}


@pytest.fixture(params=_SANDBOXES)
def sandbox(request, monkeypatch):
    """Each sandbox in turn, as the only one that works on this machine."""
    kind = request.param.split()[0]
    if fault := confinement.fault_of(kind):
        pytest.skip(f"{kind}: {fault}")
    monkeypatch.setattr(confinement, "_IN_ORDER", (kind,))
    if version := _SANDBOXES[request.param]:
        monkeypatch.setattr(confinement, "landlock_version", lambda: version)
    return kind
