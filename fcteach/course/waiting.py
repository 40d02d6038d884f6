"""A progress bar for work that takes seconds, such as grading or lesson 9's grid.

It is drawn only for a person who is waiting, and then wiped, so logs and stored outputs have none.
"""

import sys
from collections.abc import Collection, Iterable
from typing import Any, TypeVar

from tqdm import tqdm

from fcteach.inspector.cell import current_cell

Item = TypeVar("Item")

BAR = "{bar:20} {n}/{total}"  # no times, so that a notebook's stored output is the same each run


def with_progress(items: Collection[Item]) -> Iterable[Item]:
    """The same items, with a bar once they have taken a second."""
    in_notebook = current_cell()[0] is not None
    watched = in_notebook or sys.stdout.isatty()
    file: Any = _OwnOutput() if in_notebook else sys.stdout
    return tqdm(
        items, file=file, bar_format=BAR, ncols=40, delay=1, leave=False, disable=not watched
    )


class _OwnOutput:
    """One output of the cell, drawn over each time. What the work prints cannot split it."""

    encoding = "utf-8"
    handle: Any = None

    def write(self, text: str) -> None:
        shown = {"text/plain": text.strip("\r").rstrip()}
        if self.handle:
            self.handle.update(shown, raw=True)
        elif text.strip():
            from IPython.display import display

            self.handle = display(shown, raw=True, display_id=True)  # type: ignore[no-untyped-call]
