"""What one attempt of an agent may reach, and what its receipt says of that."""

from collections.abc import Sequence

from msgspec.structs import replace

from bakeoff.sandbox.programs import through_proxy
from bakeoff.sandbox.proxy import Host, Proxy
from bakeoff.store.records import Failure
from bakeoff.words import listed


class Reach:
    """All of the network or, when it is `offline`, its model and the lane's hosts."""

    def __init__(self, hosts: Sequence[Host], offline: bool) -> None:
        self.offline = offline
        self._hosts = hosts
        self._proxy: Proxy | None = None

    def __str__(self) -> str:
        return ", ".join(["its model", *map(str, self._hosts)]) if self.offline else "all"

    def open(self, model_urls: Sequence[str]) -> dict[str, str]:
        """Starts the proxy, and returns the variables that lead to it."""
        if not self.offline:
            return {}
        self._proxy = Proxy([*map(Host.of_url, model_urls), *self._hosts])
        return through_proxy(self._proxy.url)

    def close(self) -> None:
        if self._proxy:
            self._proxy.close()

    @property
    def ports(self) -> tuple[int, ...]:
        return self._proxy.ports if self._proxy else ()

    @property
    def _refused(self) -> list[str]:
        return sorted(self._proxy.refused) if self._proxy else []

    def facts(self) -> dict[str, str]:
        return {"network": str(self), **({"refused_hosts": ", ".join(self._refused)} if self._refused else {})}

    def notes(self) -> list[str]:
        advice = "If the work needs that, list it under the lane's `network`."
        return [f"It was refused a connection to {listed(self._refused)}. {advice}"] if self._refused else []

    def explained(self, failure: Failure | None) -> Failure | None:
        """A program that is turned away may say only that it failed, or blame its sign-in."""
        if failure and failure.layer != "model" and self._refused:
            return replace(failure, next_step=" ".join([*self.notes(), failure.next_step or ""]).strip())
        return failure
