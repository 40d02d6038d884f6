"""The playground's buttons: chat above an inspector, and a tab for diagnosing a pasted list.

The conversation itself is in `workbench`. No lesson needs it.
"""

from collections.abc import Callable
from typing import Any

import ipywidgets as widgets  # type: ignore[import-untyped]

from fcteach.i18n import say
from fcteach.inspector.live import Panel, bar, fill, reveal
from fcteach.inspector.markup import fold, framed, joined, tag
from fcteach.inspector.panel import InspectorPanel
from fcteach.inspector.render import json_html
from fcteach.inspector.scene import Detail, model_name
from fcteach.inspector.view import Inspector
from fcteach.inspector.workbench import Playground
from fcteach.models.providers import PROVIDERS
from fcteach.pairing import check, repair


class PlaygroundPanel(Panel):
    def __init__(self, playground: Playground) -> None:
        super().__init__()
        self.playground, self.inspector = playground, widgets.VBox()
        self.model = widgets.Combobox(
            options=list(PROVIDERS),
            placeholder=say("Change the model: provider or provider/model"),
        )
        self.question = widgets.Text(placeholder=say("Ask a question"))
        self.file = widgets.Text("conversation.json", tooltip=say("File name"))
        self.status, self.done = widgets.HTML(), widgets.HTML()
        self.go_on = self.button(say("Continue"), self._resume)
        self.on_enter(self.model, self._use)
        self.on_enter(self.question, self._ask)
        chat = [
            self.status,
            self.inspector,
            self.failure,
            bar(self.question, self.button(say("Send"), self._ask, primary=True), self.go_on),
            bar(self.model, self.button(say("Use this model"), self._use)),
            bar(
                self.file,
                self.button(say("Save"), self._save),
                self.button(say("Load"), lambda: playground.load(self.file.value.strip())),
                self.button(say("New conversation"), playground.clear),
            ),
            self.done,
        ]
        self.diagnosis = DiagnosisPanel()
        titles = [say("Chat"), say("Diagnose a list")]
        self.box.children = [widgets.Tab([widgets.VBox(chat), self.diagnosis.box], titles=titles)]
        self._agent: Any = None
        self.draw()

    def draw(self) -> None:
        agent = self.playground.agent
        if agent is not self._agent:
            for old in self.inner:
                old.close()
            panel = InspectorPanel(Inspector(agent))
            panel.before_running = self.playground.take_edits
            panel.failure.observe(lambda _: self.draw(), "value")  # to offer "Continue"
            self._agent, self.inner, self._panel = agent, [panel], panel
            fill(self.inspector, panel.box)
        names = ", ".join(tool.name for tool in agent.toolbox)
        facts = say(
            "Model: {model} · Tools: {names}", model=model_name(agent.llm.label), names=names or "-"
        )
        self.status.value = framed(tag("div", "fc-gap", facts))
        unfinished = agent.trace.turns and not agent.trace.turns[-1].ending
        reveal(self.go_on, unfinished and not agent.pending)

    def act(self, action: Callable[[], object]) -> None:
        self.done.value = ""
        super().act(action)

    def _use(self) -> None:
        if name := self.model.value.strip():
            self.playground.use(name)
            self.model.value = ""

    def _ask(self) -> None:
        if question := self.question.value.strip():
            self.playground.take_edits()
            self._panel.view.follows, self.question.value = True, ""
            self.playground.ask(question)

    def _resume(self) -> None:
        self.playground.take_edits()
        self.playground.agent.resume()

    def _save(self) -> None:
        self.playground.save(name := self.file.value.strip())
        self.done.value = framed(tag("div", "fc-gap", say("Saved to {path}.", path=name)))


class DiagnosisPanel(Panel):
    def __init__(self) -> None:
        super().__init__()
        hint = say("Paste messages: JSON, a request body, or the output of print(messages)")
        self.pasted, self.found = widgets.Textarea(rows=6, placeholder=hint), widgets.HTML()
        choices = {say("Common rules"): None} | {name: name for name in PROVIDERS}
        self.provider = widgets.Dropdown(options=choices)
        go = self.button(say("Diagnose"), self._diagnose, primary=True)
        self.box.children = [self.pasted, bar(go, self.provider), self.failure, self.found]

    def draw(self) -> None:
        """Nothing here changes by itself."""

    def _diagnose(self) -> None:
        self.found.value = ""
        text, provider = self.pasted.value, self.provider.value
        card = Inspector(text, provider=provider).html(Detail(recent=200))
        if check(text, provider):
            mended = fold(say("The repaired list, to copy"), json_html(repair(text, provider)))
            self.found.value = joined(card, framed(mended))
        else:
            self.found.value = joined(framed(tag("b", "", say("No problems found."))), card)
