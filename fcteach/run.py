"""What `ask` and `resume` return: where a question stands.

It holds no history; that is in `trace`. Lesson 6 meets a stopped run, and lesson 7 a paused one.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from fcteach.i18n import say
from fcteach.keys import masked
from fcteach.trace import Call

if TYPE_CHECKING:
    from fcteach.agent import Agent


@dataclass(frozen=True, repr=False)
class Run:
    status: Literal["answered", "stopped", "paused"]
    answer: str
    reason: str | None
    pending: list[Call]
    agent: Agent

    def __str__(self) -> str:
        return self.answer if self.status != "paused" else repr(self)

    def __repr__(self) -> str:
        lines = [self.answer] if self.answer else []
        if self.status == "paused":
            lines += [say("Paused: {reason}", reason=self.reason), *map(repr, self.pending)]
        if self.status == "stopped":
            lines.append(say("Stopped: {reason}", reason=self.reason))
        if self.agent.llm.scripted:
            lines.append(say("[practice model: scripted]"))
        elif self.agent.llm.server:
            lines.append(f"[{self.agent.llm.label}]")
        return masked("\n".join(lines))
