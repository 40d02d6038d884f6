"""`fcteach check FILE`: the problems of a message list.

It mends none; `fc.repair` does. Lesson 2 explains them.
"""

from argparse import Namespace
from pathlib import Path

from fcteach.cli import show
from fcteach.i18n import say
from fcteach.pairing import check


def run(options: Namespace) -> int:
    problems = check(Path(options.file), provider=options.provider)
    show("\n\n".join(map(repr, problems)) or say("No problems found."))
    return 1 if problems else 0
