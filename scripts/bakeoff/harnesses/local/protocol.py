"""What bakeoff and its server process tell each other, a line of JSON at a time."""

import msgspec


class Order(msgspec.Struct, frozen=True, kw_only=True):
    """Goes through stdin, which keeps the key off the command line and out of the environment."""

    model: str
    weights: str | None
    revision: str | None
    file: str | None
    context: int  # for each slot
    slots: int
    threads: int
    gpus: int
    key: str


class Progress(msgspec.Struct, frozen=True, tag=True):
    """A line of progress, from the child process."""

    text: str


class Refusal(msgspec.Struct, frozen=True, tag=True):
    """Why the child process cannot serve the model."""

    text: str


class Ready(msgspec.Struct, frozen=True, tag=True):
    """The child's message that the model is being served."""

    address: str
    version: str
    facts: dict[str, str]


News = Progress | Refusal | Ready
