"""Everything that happened in one conversation: questions, requests, replies, calls, results.

Records are only added, and each step is committed by one assignment, so an interrupt at any line
leaves a trace that can be resumed. Nothing here decides anything. Lesson 2 reads one.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field
from pydantic_core import from_json

from fcteach.attempts import Attempt, Request, whole_requests
from fcteach.models.reply import Message, Reply
from fcteach.tools.results import Result

UNSAVED = Field(exclude=True)


class Note(NamedTuple):
    """What a guard did, for the learner."""

    guard: str
    text: str


@dataclass(eq=False)
class Call:
    id: str
    name: str
    raw: str  # the arguments as the model wrote them
    round: int | None = None  # None for a call from `agent.call`
    cut_off: bool = False
    user: str | None = None
    asked: str | None = None  # why it needed approval
    approved: bool = False
    denied: str | None = None  # the reason, which may be empty
    repeats: bool = False  # refused by the repeat limit
    started: bool = False
    wrote: str | None = None  # the fingerprint of a write that may have changed something
    result: Result | None = None
    notes: list[Note] = field(default_factory=list)
    changed: dict[str, Any] | None = None  # the arguments that the user's guards replaced

    @property
    def arguments(self) -> Any:
        """A fresh copy of the arguments, or None if they are not a whole JSON object."""
        try:
            parsed = from_json(self.raw.strip() or "null", allow_inf_nan=False)
        except ValueError:
            return None
        if self.cut_off or not isinstance(parsed, dict | None):
            return None
        return parsed or {}

    @cached_property
    def gist(self) -> str:
        """The same for two calls that differ only in spacing or in the order of keys."""
        return self.name + json.dumps(self.arguments, sort_keys=True)

    def drop_unused_approval(self) -> None:
        self.approved = self.approved and self.result is not None

    def message(self) -> Message:
        content = self.result.text if self.result else "Error: this call has no result yet."
        return {"role": "tool", "tool_call_id": self.id, "content": content}

    def __repr__(self) -> str:
        return f"{self.name}({self.raw})"


class Ending(NamedTuple):
    status: Literal["answered", "stopped"]
    answer: str
    reason: str | None = None


@dataclass(eq=False)
class Round:
    """One reply and its calls. `reply` is set last, and until then the round has not happened."""

    number: int
    reply: Reply | None = None
    calls: list[Call] = field(default_factory=list)
    ending: Ending | None = None
    notes: list[Note] = field(default_factory=list)
    draft: Annotated[Any, UNSAVED] = None  # the `Draft` of a reply that is being streamed


@dataclass(eq=False)
class Turn:
    """One question and the rounds that it took."""

    question: str
    rounds: list[Round] = field(default_factory=list)
    filtered: bool = False  # a content filter refused it, so later requests leave it out

    @property
    def replied(self) -> list[Round]:
        return self.rounds if not self.rounds or self.rounds[-1].reply else self.rounds[:-1]

    @property
    def ending(self) -> Ending | None:
        return self.replied[-1].ending if self.replied else None

    @property
    def open_calls(self) -> list[Call]:
        return [call for last in self.replied[-1:] for call in last.calls if call.result is None]

    def messages(self, reader: str | None) -> list[Message]:
        messages: list[Message] = [{"role": "user", "content": self.question}]
        for round in self.rounds:
            if round.reply:
                messages.append(round.reply.message_for(reader))
                messages += map(Call.message, round.calls)
        return messages


@dataclass(eq=False, repr=False)
class Trace:
    system: str | None
    turns: list[Turn]
    attempts: list[Attempt] = field(default_factory=list)
    direct: list[Call] = field(default_factory=list)  # made with `agent.call`
    written: set[str] = field(default_factory=set)  # the fingerprint of each write that started
    inherited: list[set[str]] = field(default_factory=list)  # `written`, of a fork's originals

    def __post_init__(self) -> None:
        self.watchers: list[Callable[[], None]] = []
        self._earlier: dict[str | None, tuple[int, list[Message]]] = {}

    @property
    def rounds(self) -> list[Round]:
        return [round for turn in self.turns for round in turn.rounds]

    @property
    def calls(self) -> list[Call]:
        """The model's calls, in the order in which it made them."""
        return [call for turn in self.turns for round in turn.replied for call in round.calls]

    @cached_property
    def ids(self) -> set[str]:
        """The call ids that are taken. Whoever adds a call adds its id."""
        return {call.id for call in self.calls}

    @cached_property
    def origins(self) -> set[str | None]:
        """The providers that wrote the replies. Whoever adds a reply adds its origin."""
        return {round.reply.origin for round in self.rounds if round.reply}

    @cached_property
    def unsettled(self) -> list[Call]:
        """At least the writes that are running or in doubt. Whoever starts a write adds it."""
        return [call for call in self.calls + self.direct if call.wrote]

    def next_round(self) -> Round:
        last = next((turn.rounds[-1].number for turn in reversed(self.turns) if turn.rounds), 0)
        return Round(last + 1)

    def messages(self, reader: str | None = None) -> list[Message]:
        """The conversation. Given a `reader`, without the vendor fields of other providers."""
        # Only the last question can still change, so the messages of the others are made once.
        count, earlier = self._earlier.get(reader, (0, []))
        if closed := self.turns[count:-1]:
            sent = [turn for turn in closed if not (reader and turn.filtered)]
            earlier = earlier + [message for turn in sent for message in turn.messages(reader)]
            self._earlier[reader] = (count + len(closed), earlier)
        system = [{"role": "system", "content": self.system}] if self.system else []
        return [*system, *earlier, *(self.turns[-1].messages(reader) if self.turns else ())]

    def requests(self) -> Iterator[Request]:
        """Each attempt, with its whole messages and tools."""
        return whole_requests(self.attempts)

    def changed(self) -> None:
        for watcher in tuple(self.watchers):
            watcher()

    def __repr__(self) -> str:
        return f"<Trace: {len(self.turns)} questions, {len(self.rounds)} rounds>"
