"""Play the model: a guard pauses at each request, and answers it with what the learner wrote.

The loop, the guards and the tools are the real ones. No model is asked. Lesson 2 plays it.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

from fcteach import pairing
from fcteach.agent import Agent
from fcteach.guards.base import ModelRequest, Paused, Proceed, model_guard
from fcteach.guards.record import record
from fcteach.i18n import say
from fcteach.inspector.view import Inspector, Shown
from fcteach.models.connection import connect
from fcteach.models.providers import Provider
from fcteach.models.reply import Message, Reply
from fcteach.text import as_json, as_text


class Game(Shown):
    def __init__(self, tools: Iterable[Any], question: str, **options: Any) -> None:
        self.request: ModelRequest | None = None  # the one that awaits the learner's reply
        self._written: list[Message] = []
        label = say("played by the learner")
        options["llm"] = replace(connect("practice"), provider=Provider(), label=label)
        options["guards"] = [*options.get("guards", ()), model_guard(self._learner)]
        self.agent = Agent(tools, **options)
        self.agent.ask(question)

    def _learner(self, request: ModelRequest, proceed: Proceed) -> Any:
        if not self._written:
            self.request = request
            record(request, lambda _: None)
            request.agent.trace.attempts[-1].seconds = None
            raise Paused(say("It is your turn to reply as the model."))
        self.request = None
        return replace(Reply.of(self._written.pop()), model=self.agent.llm.label)

    def reply(self, text: str = "", calls: Iterable[tuple[str, Any]] = ()) -> Self:
        """Each call is a name and its arguments: a dict, or text, which may be broken JSON."""
        if self.request is None or self.request.round.reply:
            raise ValueError(say("No request is waiting. Decide the pending calls, or ask again."))
        taken, proposed = {call.id for call in self.agent.trace.calls}, []
        for name, arguments in calls:
            function = {"name": name, "arguments": as_text(arguments)}
            proposed.append({"id": pairing.fresh_id(taken), "function": function})
            taken.add(str(proposed[-1]["id"]))
        if not text.strip() and not proposed:
            raise ValueError(say("Write an answer, or add a call."))
        self._written[:] = [{"content": text, "tool_calls": proposed}]
        try:
            self.agent.resume()
        finally:
            self._written.clear()
        return self

    def call(self, name: str, /, **arguments: Any) -> Self:
        """Reply with one call."""
        return self.reply(calls=[(name, arguments)])

    def html(self) -> str:
        return self._view().html()

    def widget(self) -> Any:
        from fcteach.inspector.game_panel import GamePanel

        return GamePanel(self, self._view()).shown()

    def _view(self) -> Inspector:
        view = Inspector(self.agent)
        view.round = len(view.steps)
        return view

    def __repr__(self) -> str:
        return repr(self._view())


def blank_arguments(schema: Message) -> str:
    """The required arguments of a tool, to be filled in."""
    parameters = schema["function"].get("parameters", {})
    blanks = {"integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}
    types = {name: it.get("type") for name, it in parameters.get("properties", {}).items()}
    needed = parameters.get("required", ())
    return as_json({name: blanks.get(str(types.get(name)), "") for name in needed})
