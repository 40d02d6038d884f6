"""Showing the package's real source in a lesson, so that the two cannot drift apart.

It shows nothing from outside the package. Lesson 1 first uses it.
"""

import inspect
import textwrap
from pathlib import Path
from typing import Any

from IPython.display import display

from fcteach.course import PACKAGE


def show_source(thing: Any) -> None:
    """Display a function, class or module of fcteach, or a file such as "guards/retry.py"."""
    if isinstance(thing, str):
        name, code = thing, (PACKAGE / thing).read_text("utf-8")
    else:
        thing = inspect.unwrap(getattr(thing, "function", thing))  # a tool or guard wraps one
        name = Path(inspect.getfile(thing)).resolve().relative_to(PACKAGE).as_posix()
        code = textwrap.dedent(inspect.getsource(thing))
    # As Markdown it is highlighted in the reader's own theme, in JupyterLab and on GitHub.
    markdown = f"`fcteach/{name}`\n\n````python\n{code}````"
    display({"text/markdown": markdown, "text/plain": code}, raw=True)  # type: ignore[no-untyped-call]
