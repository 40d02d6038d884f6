"""What every panel needs: to follow a run without slowing it, and to show a failure in place.

A click does its work and returns, so no cell ever waits for one. What is drawn is up to each panel.
Lesson 10 watches a stream this way.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import ipywidgets as widgets  # type: ignore[import-untyped]

from fcteach.inspector.cell import current_cell
from fcteach.inspector.markup import framed, style, tag
from fcteach.text import visible

MOST_FOLLOWERS = 4  # of one run; an older panel catches up when it is clicked
SHORTEST_PAUSE = 0.1

_shown: dict[str, tuple[int, list["Panel"]]] = {}  # by cell: its latest run, and that run's panels


class Panel:
    def __init__(self) -> None:
        self.box, self.failure = widgets.VBox(), widgets.HTML()
        self.inner: list[Panel] = []
        self._watchers: list[Callable[[], None]] = []
        self._drawing = threading.RLock()
        self._timer: threading.Timer | None = None
        self._next_draw = 0.0

    def draw(self) -> None:
        raise NotImplementedError

    def shown(self) -> Any:
        """The widget for a cell's output. Running the cell again frees those it showed before."""
        cell, count = current_cell()
        if cell is not None:
            if _shown.get(cell, (None,))[0] != count:
                for old in _shown.get(cell, (0, []))[1]:
                    old.close()
                _shown[cell] = count, []
            _shown[cell][1].append(self)
        self.box.children = [widgets.HTML(style("card") + style("panel")), *self.box.children]
        return self.box.add_class("fc-panel")

    def follow(self, watchers: list[Callable[[], None]]) -> None:
        self._watchers = watchers
        watchers.append(self._changed)
        others = [it for it in watchers if isinstance(getattr(it, "__self__", None), Panel)]
        for old in others[:-MOST_FOLLOWERS]:
            watchers.remove(old)

    def close(self) -> None:
        if self._changed in self._watchers:
            self._watchers.remove(self._changed)
        for panel in self.inner:
            panel.close()
        discard(self.box)

    def _changed(self) -> None:
        """Called by the run, however often: the drawing is done a little later, and elsewhere."""
        if self._timer is None:
            self._timer = threading.Timer(
                max(self._next_draw - time.monotonic(), 0), self._catch_up
            )
            self._timer.daemon = True
            with suppress(RuntimeError):  # no thread to be had: the run matters more
                self._timer.start()

    def _catch_up(self) -> None:
        with self._drawing:
            started = time.monotonic()
            self._next_draw, self._timer = started + SHORTEST_PAUSE, None
            self._attempt(self.draw)
            self._next_draw += 5 * (time.monotonic() - started)

    def act(self, action: Callable[[], object]) -> None:
        """Do what a click asks for, then draw the outcome."""
        self.failure.value = ""
        self._attempt(action)
        with self._drawing:
            self._attempt(self.draw)

    def _attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except Exception as error:  # JupyterLab would hide it in the log console
            cause = visible(str(error) or type(error).__name__, 2000)
            self.failure.value = framed(tag("blockquote", "fc-bad", tag("b", "", "✗"), cause))

    def button(self, label: str, action: Callable[[], object], primary: bool = False) -> Any:
        button = widgets.Button(description=label, button_style="primary" if primary else "")
        button.on_click(lambda _: self.act(action))
        return button

    def on_enter(self, field: Any, action: Callable[[], object]) -> None:
        """Observing its value would also act when the field merely loses the focus."""
        field.on_msg(lambda _, sent, __: self.act(action) if sent == {"event": "submit"} else None)


def bar(*children: Any) -> Any:
    return widgets.HBox(children).add_class("fc-bar")


def reveal(widget: Any, shown: object) -> None:
    widget.layout.display = None if shown else "none"


def fill(box: Any, *children: Any) -> None:
    old, box.children = box.children, children
    for child in old:
        if child not in children:
            discard(child)


def discard(widget: Any) -> None:
    """ipywidgets keeps every widget until it is closed."""
    parts = [getattr(widget, name, None) for name in ("layout", "style")]
    for part in filter(None, [*getattr(widget, "children", ()), *parts]):
        discard(part)
    widget.close()
