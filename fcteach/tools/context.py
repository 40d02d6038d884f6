"""Who is asking, as your code knows it.

Nobody is logged in or checked here. Lesson 7 shows why the model must not say.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


def names(given: str | Iterable[str]) -> tuple[str, ...]:
    """A string is one name, not a sequence of letters."""
    return (given,) if isinstance(given, str) else tuple(given)


@dataclass(frozen=True)
class User:
    name: str
    roles: Iterable[str] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "roles", names(self.roles))


@dataclass(frozen=True)
class Context:
    """A tool's parameter of this type is filled in by the agent, and hidden from the model."""

    user: User | None = None
    state: Any = None
