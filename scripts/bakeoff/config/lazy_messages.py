"""Messages that are filled in when they are read, so that many rows can share one long prompt."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from bakeoff.config.conversation import Message

LONG_TEMPLATE = 2000  # characters; a copy of a shorter one takes less memory than the rest of a row's case


class LazyMessages(Sequence[Message]):
    """A row's messages, which act like a tuple but hold only the way to make them."""

    def __init__(self, make: Callable[[], tuple[Message, ...]], length: int) -> None:
        self._make = make
        self._length = length

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Message]:
        return iter(self._make())

    def __getitem__(self, index: Any) -> Any:
        return self._make()[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._make() == tuple(other)

    def __hash__(self) -> int:
        return hash(self._make())
