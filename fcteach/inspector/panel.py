"""The inspector's buttons: step through the rounds, approve or deny, fork and edit.

What a round looks like is up to `render`. Lessons 2 and 7 click these.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as widgets  # type: ignore[import-untyped]

from fcteach.agent import Agent
from fcteach.i18n import say
from fcteach.inspector.comparison import Comparison
from fcteach.inspector.live import Panel, bar, fill, reveal
from fcteach.inspector.markup import framed, tag
from fcteach.inspector.render import heading, json_html
from fcteach.inspector.rows import message_rows
from fcteach.inspector.scene import Detail, model_name, undecided
from fcteach.inspector.steps import worth_seeing
from fcteach.inspector.view import Inspector
from fcteach.text import visible
from fcteach.trace import Call

DETAILS = {"round": Detail(), "all": Detail(recent=10**9)}
MOST_JSON = 2_000_000


class InspectorPanel(Panel):
    def __init__(self, view: Inspector, can_fork: bool = True) -> None:
        super().__init__()
        self.view, self.can_fork = view, can_fork and view.agent is not None
        self.before_running: Callable[[], None] = lambda: None
        self.after_drawing: Callable[[], None] = lambda: None
        self.conversation = widgets.Dropdown(tooltip=say("Conversation"))
        self.slider = widgets.IntSlider(1, 1, 1, readout=False, tooltip=say("Round"))
        self.back = self.button(say("← Previous"), lambda: self.go(view.round - 1))
        self.next = self.button(say("Next →"), lambda: self.go(view.round + 1))
        modes = {say("Round"): "round", say("Whole list"): "all", say("Raw JSON"): "raw"}
        self.mode = widgets.ToggleButtons(options=modes)
        self.fork_here = self.button(say("Fork…"), self._open_fork)
        self.controls = bar(self.back, self.slider, self.next, self.mode, self.fork_here)
        self.card, self.decisions, self.fork_form = widgets.HTML(), widgets.VBox(), widgets.VBox()
        self.fork_result = widgets.VBox()
        self.box.children = [
            *(self.conversation, self.controls, self.card, self.decisions),
            *(self.fork_form, self.failure, self.fork_result),
        ]
        self._asked: list[Call] = []
        self._setting = False  # whether it is `draw`, not the learner, that moves a control
        self._on(self.slider, lambda: self.go(self.slider.value))
        self._on(self.conversation, self._switch)
        self._on(self.mode, lambda: None)
        self.draw()
        self.follow(view.watchers)

    def _on(self, control: Any, action: Callable[[], None]) -> None:
        def moved(_: Any) -> None:
            with self._drawing:
                if not self._setting:
                    self.act(action)

        control.observe(moved, "value")

    def go(self, round: int) -> None:
        view = self.view
        view.round = min(max(round, 1), len(view.steps))
        view.follows = view.round == len(view.steps)
        fill(self.fork_form)

    def _switch(self) -> None:
        self.view.conversation = self.conversation.value
        self.go(worth_seeing(self.view.steps))

    def draw(self) -> None:
        view = self.view
        view.refresh()
        self._setting = True
        try:
            self.conversation.options = [(view.title(n), n) for n in sorted(view.conversations)]
            self.conversation.value = view.conversation or None
            self.slider.max, self.slider.value = max(len(view.steps), 1), view.round
        finally:
            self._setting = False
        reveal(self.conversation, len(view.conversations) > 1)
        reveal(self.controls, view.steps)
        reveal(self.fork_here, self.can_fork)
        for button, end in ((self.back, 1), (self.next, len(view.steps))):
            # Dimmed, not disabled, which would take the keyboard's focus away.
            (button.add_class if view.round == end else button.remove_class)("fc-idle")
        self.card.value = self._card()
        if view.agent and (pending := _awaiting(view.agent)) != self._asked:
            self._asked = pending
            fill(self.decisions, *map(self._decision, pending))
        self.after_drawing()

    def _card(self) -> str:
        view = self.view
        if self.mode.value != "raw" or not view.steps:
            return view.html(DETAILS.get(self.mode.value, Detail()))
        step = view.steps[view.round - 1]
        body = step.body(step.sent) | ({"tools": step.tools} if step.tools else {})
        parts = [
            heading(
                say("Request"), say("Round {n} of {total}", n=view.round, total=len(view.steps))
            )
        ]
        parts.append(json_html(body, MOST_JSON))
        if step.reply:
            parts += [
                heading(say("Reply"), model_name(step.model)),
                json_html(step.reply, MOST_JSON),
            ]
        return framed(*parts)

    def _decision(self, call: Call) -> Any:
        why = call.asked or say("{name} needs approval.", name=call.name)
        asking = tag("div", "", tag("b", "", why)), tag("code", "fc-code", repr(call))
        reason = widgets.Text(placeholder=say("Reason, if you deny it"))
        approve = self.button(say("Approve"), partial(self._decide, call, None), primary=True)
        deny = self.button(say("Deny"), partial(self._decide, call, reason))
        form = [widgets.HTML(framed(*asking)), bar(approve, deny, reason)]
        return widgets.VBox(form).add_class("fc-form").add_class("fc-asking")

    def _decide(self, call: Call, reason: Any) -> None:
        agent = self.view.agent
        assert agent
        if call not in _awaiting(agent):  # a second click, or an old panel
            return
        if reason is None:
            agent.approve(call)
        else:
            agent.deny(call, reason.value)
        if call.round and not any(other.round for other in _awaiting(agent)):
            self.view.follows = True
            self.before_running()
            agent.resume()

    def _open_fork(self) -> None:
        assert self.view.agent
        round, messages = self.view.round, self.view.agent.fork(self.view.round).messages
        labels = [
            (visible(f"{index} {m['role']}: {row.name or row.text}")[:80], index)
            for index, m in enumerate(messages)
            for row in message_rows(index, m)[:1]
        ]
        choice = widgets.Dropdown(options=labels, value=None, tooltip=say("Message to edit"))
        text = widgets.Textarea(rows=3)

        def original() -> str:
            return visible(messages[choice.value]["content"] or "")

        def fork() -> None:
            self._fork(round, {} if text.value == original() else {choice.value: text.value})

        choice.observe(lambda _: setattr(text, "value", original()), "value")
        choice.value = len(messages) - 1
        about = say("Edit a message, then send round {n} again. The original is kept.", n=round)
        go = self.button(say("Fork and continue"), fork, primary=True)
        cancel = self.button(say("Cancel"), partial(fill, self.fork_form))
        form = widgets.VBox([widgets.HTML(framed(about)), choice, text, bar(go, cancel)])
        fill(self.fork_form, form.add_class("fc-form"))

    def _fork(self, round: int, edit: dict[int, str]) -> None:
        original = self.view.agent
        assert original
        if not self.fork_form.children:  # a second click
            return
        self.before_running()
        fork = original.fork(round, edit=edit)
        self.view.forks.append(fork)
        for old in self.inner:
            old.close()
        panel, compared = InspectorPanel(Inspector(fork)), widgets.HTML()
        panel.before_running, names = self.before_running, (say("Original"), say("Fork"))
        panel.after_drawing = lambda: setattr(
            compared, "value", Comparison(original, fork, names).html()
        )
        self.inner = [panel]
        tabs = widgets.Tab([panel.box, compared], titles=[say("The fork"), say("Side by side")])
        fill(self.fork_form)
        fill(self.fork_result, tabs)
        panel.act(fork.resume)
        if fork.run and fork.run.status != "paused":
            tabs.selected_index = 1


def _awaiting(agent: Agent) -> list[Call]:
    """Not `agent.pending`, which runs the user's `available`: we may be on another thread."""
    proposed = [call for turn in agent.trace.turns[-1:] for call in turn.open_calls]
    paused = agent.run.pending if agent.run else []
    calls = proposed + agent.trace.direct
    return [call for call in calls if undecided(call) and (call.asked or call in paused)]
