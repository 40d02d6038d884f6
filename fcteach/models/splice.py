"""A request's body as pieces of an earlier body and a few new bytes.

Bytes are compared, never parsed, so this costs a request next to nothing. Lesson 8 shows the two
ways in which a history changes: it grows at the end, and it is trimmed near the start.
"""

from collections.abc import Callable
from typing import NamedTuple

ANCHOR = 256  # bytes; enough to hold something that no other message has, such as an id


class Splice(NamedTuple):
    """The earlier body's start, a stretch from further on in it, new bytes, and its end."""

    new: bytes
    start: int = 0
    stretch: slice = slice(0)
    end: int = 0

    def applied(self, before: bytes) -> bytes:
        ending = before[len(before) - self.end :]
        return b"".join([before[: self.start], before[self.stretch], self.new, ending])

    def continues(self, length: int) -> bool:
        """Whether the earlier body, which had this length, is kept right up to the new bytes."""
        return max(self.start, self.stretch.stop) + self.end == length


def splice(before: bytes, body: bytes) -> Splice:
    view, most = memoryview(before), min(len(before), len(body))
    start = shared_length(most, lambda a, b: body.startswith(view[a:b], a))
    end = shared_length(
        most - start,
        lambda a, b: body.startswith(view[len(view) - b : len(view) - a], len(body) - b),
    )
    new = body[start : len(body) - end]
    found = before.find(new[:ANCHOR], start, len(before) - end) if len(new) > ANCHOR else -1
    if found < 0:
        return Splice(new, start, end=end)
    later = view[found : len(before) - end]
    kept = shared_length(min(len(later), len(new)), lambda a, b: new.startswith(later[a:b], a))
    return Splice(new[kept:], start, slice(found, found + kept), end)


def shared_length(most: int, same: Callable[[int, int], bool]) -> int:
    """How far two sequences agree. It is found by halving, so that they are compared in C."""
    least = 0
    while least < most:
        middle = (least + most + 1) // 2
        least, most = (middle, most) if same(least, middle) else (least, middle - 1)
    return least
