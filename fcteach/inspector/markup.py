"""HTML in which text stays text: a string is escaped unless `tag` made it.

Keys are masked here too, so that no other file of the inspector has to remember either. It knows
nothing of rounds, and no lesson teaches it.
"""

import html
import re
from functools import cache
from pathlib import Path

from fcteach.text import visible


class Html(str):
    __slots__ = ()


def joined(*children: str) -> Html:
    """With spaces between, which keep the words apart where there is no CSS."""
    parts = (
        it if isinstance(it, Html) else html.escape(visible(it), False) for it in children if it
    )
    return Html(" ".join(parts))


def tag(name: str, classes: str, *children: str) -> Html:
    """An element, or nothing if it would be empty. `name` and `classes` are never the user's."""
    inside, attribute = joined(*children), f' class="{classes}"' if classes else ""
    return Html(f"<{name}{attribute}>{inside}</{name}>" if inside else "")


def fold(summary: str, *children: str) -> Html:
    return tag("details", "", tag("summary", "", summary), *children) if any(children) else Html()


def framed(*children: str) -> Html:
    """The other two classes keep JupyterLab from typesetting $...$ as mathematics."""
    return tag("div", "fc tex2jax_ignore mathjax_ignore", *children)


@cache
def style(name: str) -> Html:
    css = Path(__file__).with_name(f"{name}.css").read_text("utf-8")
    return Html("<style>" + re.sub(r"/\*.*?\*/|\n\s*|(?<=[:,;{]) | (?=[{}])", "", css) + "</style>")
