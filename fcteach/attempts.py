"""Each request as it went out, held as its difference from the one before.

Every request repeats the history, so whole copies would grow as the square. Replies are not here,
but in `trace`. Lesson 8 plots what these requests cost.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fcteach.models.reply import Message
from fcteach.models.splice import shared_length

Difference = list[tuple[int, int] | Message]  # a slice of the earlier list, or a new item


@dataclass(eq=False)
class Attempt:
    round: int
    model: str
    settings: dict[str, Any]
    messages: Difference
    tools: Difference
    at: float
    seconds: float | None = None
    status: int | None = None
    error: str | None = None


Request = tuple[Attempt, list[Message], list[Message]]  # with its whole messages and tools


def whole_requests(attempts: list[Attempt]) -> Iterator[Request]:
    """An unchanged message is one object in all of them."""
    messages: list[Message] = []
    tools: list[Message] = []
    for attempt in attempts:
        messages, tools = applied(messages, attempt.messages), applied(tools, attempt.tools)
        yield attempt, messages, tools


def applied(before: list[Message], pieces: Difference) -> list[Message]:
    after: list[Message] = []
    for piece in pieces:
        after += before[slice(*piece)] if isinstance(piece, tuple) else [piece]
    return after


def difference(before: list[Message], after: list[Message]) -> Difference:
    if after[: len(before)] == before:
        return [(0, len(before)), *after[len(before) :]]
    pieces: Difference = []
    done = position = 0
    while done < len(after):
        try:
            start = before.index(after[done], position)
        except ValueError:
            pieces.append(after[done])
            done += 1
        else:
            length = _run(before, start, after, done)
            done, position = done + length, start + length
            pieces.append((start, position))
    return pieces


def _run(before: list[Message], start: int, after: list[Message], done: int) -> int:
    return shared_length(
        min(len(before) - start, len(after) - done),
        lambda a, b: before[start + a : start + b] == after[done + a : done + b],
    )
