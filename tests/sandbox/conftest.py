import pytest

from bakeoff.sandbox import confinement


@pytest.fixture(params=["bubblewrap", "landlock"])
def sandbox(request, monkeypatch):
    """Each sandbox in turn, as the only one that works on this machine. "landlock 2" has only that version's rights."""
    kind, _, version = request.param.partition(" ")
    if fault := confinement.fault_of(kind):
        pytest.skip(f"{kind}: {fault}")
    monkeypatch.setattr(confinement, "_IN_ORDER", (kind,))
    if version:
        monkeypatch.setattr(confinement, "landlock_version", lambda: int(version))
    return kind
