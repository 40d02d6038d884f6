"""Messages as rows: one for each text, call and result, with each result joined to its call.

The page and the terminal both show these. A message may be broken in any way. Lesson 2.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from fcteach import items
from fcteach.i18n import say
from fcteach.inspector.steps import Step
from fcteach.models.reply import Message
from fcteach.pairing import Problem
from fcteach.pairing.pairs import calls_of, pair
from fcteach.text import BYTES_PER_TOKEN, as_text, estimate_tokens
from fcteach.trace import Call

SPACING = re.compile(r"(?<=[:,{\[])\s+|\s+(?=[}\]])")  # that JSON writers disagree about


@dataclass(eq=False)
class Row:
    index: int | None  # of its message; None in the reply, which is in no request yet
    role: str
    text: str
    number: int | None = None  # of the call that it makes or answers, counted through the list
    id: str | None = None
    name: str | None = None  # of the tool, if this is a call
    call: "Row | None" = None  # that it answers
    record: Call | None = None
    mark: str = ""
    broken: list[str] = field(default_factory=list)  # the rules that it breaks

    @property
    def label(self) -> str:
        """The pairing in words, so that it needs no colour."""
        if self.name is not None:
            return say("call {n}", n=self.number)
        if self.call:
            return say("answers call {n}", n=self.number)
        return "" if self.id is None else say("answers no call")


def message_rows(index: int | None, message: Message, calls_before: int = 0) -> list[Row]:
    role, content = as_text(message.get("role")), message.get("content")
    if isinstance(content, list) and content:
        parts = (part.get("text", part) if isinstance(part, dict) else part for part in content)
        content = "\n".join(map(as_text, parts))
    if role == "tool":
        return [Row(index, role, as_text(content), id=as_text(message.get("tool_call_id")))]
    rows = []
    for number, call in enumerate(calls_of(message), calls_before + 1):
        function = call["function"] if isinstance(call.get("function"), dict) else call
        name, arguments = as_text(function.get("name")), as_text(function.get("arguments"))
        rows.append(Row(index, role, arguments, number, as_text(call.get("id")), name))
    if content or not rows:
        others = {key: value for key, value in message.items() if value and key != "role"}
        rows.insert(0, Row(index, role, as_text(content or others or "")))
    return rows


def gist(message: Message) -> list[tuple[str, str | None, str]]:
    """What a message says, without the ids and spacing that differ from copy to copy."""
    rows = message_rows(0, message)
    return [(r.role, r.name, SPACING.sub("", r.text) if r.name else r.text.strip()) for r in rows]


def whole_turns(step: Step, wanted: Iterable[int]) -> list[int]:
    """These indexes, and whatever keeps each reply together with its results."""

    def joined(index: int) -> bool:
        """Whether it belongs with the message before it."""
        if not 0 < index < step.length:
            return False
        before, role = (step.as_chat(m).get("role") for m in step.history[index - 1 : index + 1])
        return role == "tool" or (step.key == "input" and before == role == "assistant")

    shown: set[int] = set()
    for index in wanted:
        if 0 <= index < step.length and index not in shown:
            first, end = index, index + 1
            while joined(first):
                first -= 1
            while joined(end):
                end += 1
            shown.update(range(first, end))
    return sorted(shown)


class Tally:
    """The calls and tokens before each message of a request, counted on from the last request's."""

    def __init__(self) -> None:
        self._last: tuple[list[Message], list[tuple[int, int]]] = [], [(0, 0)]

    def totals(self, sent: list[Message]) -> list[tuple[int, int]]:
        before, totals = self._last
        shared = min(len(sent), len(before))
        totals = totals[: shared + 1 if sent[:shared] == before[:shared] else 1]
        for message in sent[len(totals) - 1 :]:
            calls = len(calls_of(message)) or message.get("type") == items.CALL
            totals.append((totals[-1][0] + calls, totals[-1][1] + tokens_in(message)))
        self._last = sent, totals
        return totals


def tokens_in(value: Any) -> int:
    """`estimate_tokens`, also for what is too broken to be sent."""
    try:
        return estimate_tokens(value)
    except ValueError:
        return len(ascii(value)) // BYTES_PER_TOKEN


def step_rows(
    step: Step, shown: Sequence[int], problems: Iterable[Problem] = (), tally: Tally | None = None
) -> tuple[list[Row], list[Row], list[Row]]:
    """The rows of the messages that are `shown`, of the reply, and of the results it led to."""
    totals = (tally or Tally()).totals(step.sent)
    messages = [step.as_chat(step.history[index]) for index in shown]
    groups = [message_rows(i, m, totals[i][0]) for i, m in zip(shown, messages, strict=True)]
    made = [[row for row in group if row.name is not None] for group in groups]
    calls, strays = pair(messages)
    answered = {call.result: call for call in calls if not call.guessed} | strays
    for position, call in answered.items():
        if position is not None and call:
            _join(made[call.index][call.position], groups[position][0], step)
    places = {index: position for position, index in enumerate(shown)}
    for problem in problems:
        if (place := places.get(problem.index)) is not None:
            culprits = made[place][problem.position :] if problem.position is not None else []
            (culprits or groups[place])[0].broken.append(problem.rule)
    reply = message_rows(None, step.reply, totals[-1][0]) if step.reply else []
    results = []
    for row, record in zip((r for r in reply if r.name is not None), step.calls, strict=False):
        row.name, row.text = record.name, record.raw  # the history holds a mended copy
        results.append(Row(None, "tool", record.result.text if record.result else "", id=row.id))
        _join(row, results[-1], step)
    return [row for group in groups for row in group], reply, results


def _join(call: Row, result: Row, step: Step) -> None:
    result.call, result.number, result.record = call, call.number, step.records.get(call.id or "")
