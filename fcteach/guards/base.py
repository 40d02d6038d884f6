"""A guard is `guard(request, proceed)`, around the model call or around one tool call.

It may change the request, refuse it, answer it itself, or change what `proceed` returns.
Lesson 6 writes one.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from fcteach.models.reply import Message
from fcteach.tools.tool import Tool
from fcteach.trace import Call, Note, Round

if TYPE_CHECKING:
    from fcteach.agent import Agent

Proceed = Callable[[Any], Any]


@dataclass
class ModelRequest:
    agent: Agent
    round: Round
    messages: list[Message]
    tools: list[Message]  # schemas; empty in the last request of a run that has to stop
    settings: dict[str, Any]

    def note(self, guard: str, text: str) -> None:
        self.round.notes.append(Note(guard, text))
        self.agent.trace.changed()


@dataclass
class ToolRequest:
    agent: Agent
    call: Call
    batch: list[Call]  # all the calls of the same reply
    tool: Tool | None  # None if there is no such tool for this user; never after `validate`
    arguments: Any  # JSON at first, and Python values after `validate`
    function: Callable[..., Any] | None = None  # to run in place of the tool's own
    deadline: float = math.inf
    proposed: dict[str, Any] = field(default_factory=dict)  # the values that your guards were given

    @property
    def name(self) -> str:
        return self.call.name

    def note(self, guard: str, text: str) -> None:
        self.call.notes.append(Note(guard, text))


class Paused(BaseException):
    """Ends `ask` with the status "paused". It is no failure, so `except Exception` lets it by."""


@dataclass(frozen=True)
class Guard:
    kind: Literal["model", "tool"]
    name: str
    __wrapped__: Callable[[Any, Proceed], Any]  # under this name, `inspect.getsource` finds it

    def __post_init__(self) -> None:
        if inspect.iscoroutinefunction(self.__wrapped__):
            raise TypeError(f"The guard {self.name} is async. Write it with a plain def.")

    def __call__(self, request: Any, proceed: Proceed) -> Any:
        return self.__wrapped__(request, proceed)

    def __repr__(self) -> str:
        return f"<{self.kind} guard {self.name}>"


def listed(guards: Guard | Iterable[Guard]) -> list[Guard]:
    return [guards] if isinstance(guards, Guard) else list(guards)


def model_guard(function: Callable[[ModelRequest, Proceed], Any]) -> Guard:
    return Guard("model", getattr(function, "__name__", type(function).__name__), function)


def tool_guard(function: Callable[[ToolRequest, Proceed], Any]) -> Guard:
    return Guard("tool", getattr(function, "__name__", type(function).__name__), function)
