"""The form in which the learner writes the model's reply, under the request.

It checks nothing, so that the guards get the learner's mistakes. Lesson 2.
"""

from typing import Any

import ipywidgets as widgets  # type: ignore[import-untyped]

from fcteach.i18n import say
from fcteach.inspector.game import Game, blank_arguments
from fcteach.inspector.live import bar, fill, reveal
from fcteach.inspector.markup import framed, tag
from fcteach.inspector.panel import InspectorPanel
from fcteach.inspector.view import Inspector


class GamePanel(InspectorPanel):
    def __init__(self, game: Game, view: Inspector) -> None:
        self.game, self.calls = game, widgets.VBox()
        self.text = widgets.Textarea(rows=2, placeholder=say("Your answer, or leave it empty"))
        self.add = self.button(say("Add a call"), self._add_call)
        send = self.button(say("Send reply"), self._send, primary=True)
        about = tag("b", "", say("You are the model.")), say("Call tools, or answer the user.")
        parts = [widgets.HTML(framed(*about)), self.calls, self.text, bar(send, self.add)]
        self.form = widgets.VBox(parts).add_class("fc-form")
        super().__init__(view, can_fork=False)
        self.box.children += (self.form,)

    def draw(self) -> None:
        super().draw()
        reveal(self.form, self.game.request)
        reveal(self.add, self.game.request and self.game.request.tools)

    def _add_call(self) -> None:
        assert self.game.request
        schemas = {schema["function"]["name"]: schema for schema in self.game.request.tools}
        name, arguments = widgets.Dropdown(options=list(schemas)), widgets.Text()

        def blank(_: Any = None) -> None:
            arguments.value = blank_arguments(schemas[name.value])

        def remove() -> None:
            fill(self.calls, *(other for other in self.calls.children if other is not row))

        name.observe(blank, "value")
        blank()
        row = bar(name, arguments.add_class("fc-arguments"), self.button(say("Remove"), remove))
        self.calls.children += (row,)

    def _send(self) -> None:
        calls = [(row.children[0].value, row.children[1].value) for row in self.calls.children]
        self.view.follows = True
        self.game.reply(self.text.value, calls)
        self.text.value = ""
        fill(self.calls)
