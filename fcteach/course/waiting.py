"""A progress bar for work that takes seconds, such as grading or lesson 9's grid.

It is drawn only for a person who is waiting, and then wiped, so logs and stored outputs have none.
"""

import sys
from collections.abc import Collection, Iterable
from typing import TypeVar

from tqdm import tqdm

from fcteach.inspector.cell import current_cell

Item = TypeVar("Item")

BAR = "{bar:20} {n}/{total}"  # no times, so that a notebook's stored output is the same each run


def with_progress(items: Collection[Item]) -> Iterable[Item]:
    """The same items, with a bar once they have taken a second."""
    watched = sys.stdout.isatty() or current_cell()[0] is not None
    return tqdm(
        items, file=sys.stdout, bar_format=BAR, ncols=40, delay=1, leave=False, disable=not watched
    )
