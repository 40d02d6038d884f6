"""`fcteach export LEVEL`: a taught loop as a script that needs only `openai`.

It replaces no file. The script is made in `course.export`, and lesson 9 ends with one.
"""

from argparse import Namespace
from pathlib import Path

from fcteach.cli import show
from fcteach.course.export import script
from fcteach.i18n import say


def run(options: Namespace) -> int:
    path = Path(options.output or f"{options.level}_loop.py")
    if path.exists():
        raise ValueError(say("{file} already exists. Name another file.", file=path))
    path.write_text(script(options.level), "utf-8")
    show(say("Saved as {file}", file=path))
    return 0
