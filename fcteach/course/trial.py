"""One trial: a fresh agent is asked a case's questions, and stopped once the verdict is known.

Two guards do it, so the requests are those of the real agent. Lesson 11.
"""

import threading
from dataclasses import dataclass, replace
from typing import Any

from fcteach.agent import Agent
from fcteach.course.cases import Case
from fcteach.guards.base import (
    ModelRequest,
    Paused,
    Proceed,
    ToolRequest,
    listed,
    model_guard,
    tool_guard,
)
from fcteach.i18n import say
from fcteach.keys import masked
from fcteach.models.errors import EmptyReply
from fcteach.tools.results import Result
from fcteach.trace import Call, Note

STAND_IN = "Accepted. (This is an eval, so nothing was changed and there are no details.)"


@dataclass(eq=False, repr=False)
class Trial:
    variant: str
    case: Case
    options: dict[str, Any]  # for the agent
    writes: bool
    cancelled: threading.Event
    fault: str | None = None  # why it failed
    error: Exception | None = None  # why it could not be judged
    done: bool = False

    @property
    def passed(self) -> bool:
        return self.done and not self.fault and not self.error

    @property
    def verdict(self) -> str:
        error = self.error and f"{type(self.error).__name__}: {self.error}"
        return masked(error or self.fault or say("Passed."))

    @property
    def calls(self) -> list[Call]:
        return self.agent.trace.calls

    def inspect(self) -> Any:
        from fcteach.inspector import inspect

        return inspect(self.agent)

    def prepare(self) -> None:
        given = listed(self.options.get("guards", ()))
        own = [model_guard(self._ask), tool_guard(self._call), *given]
        longest = max(turn.most_replies for turn in self.case.turns)
        options: dict[str, Any] = {"max_rounds": longest, **self.options, "guards": own}
        self.agent = Agent(**options)

    def run(self) -> None:
        try:
            for turn in self.case.turns:
                self._turn = turn
                self.fault = self._fault_in_turn()
                if self.fault:
                    for last in self.agent.trace.rounds[-1:]:
                        last.notes.append(Note("eval", self.fault))
                    break
        except Exception as error:  # even a slip in a case's own check must not cost the others
            self.error = error
        self.done = not self.cancelled.is_set()

    def _fault_in_turn(self) -> str | None:
        try:
            run = self.agent.ask(self._turn.question)
        except EmptyReply as error:  # the model's miss, where any other error is the server's
            return error.cause
        turn = self.agent.trace.turns[-1]
        turn.rounds = turn.replied  # without the round that `_ask` cut short
        if fault := self._turn.fault(self._latest_calls(), self.agent.toolbox):
            return fault
        for call in self._latest_calls():
            if refusal := dict(call.notes).get("permissions"):
                return f"{call}: {refusal}"
        last = turn.rounds[-1].reply if turn.rounds else None
        wrote_a_call_as_text = run.status == "stopped" and last and last.finish_reason != "length"
        return run.reason if wrote_a_call_as_text else None

    def _latest_calls(self) -> list[Call]:
        return [call for round in self.agent.trace.turns[-1].replied for call in round.calls]

    def _is_over(self) -> bool:
        calls = self._latest_calls()
        return (
            self.cancelled.is_set()
            or len(self.agent.trace.turns[-1].replied) >= self._turn.most_replies
            or len(self._turn.paired(calls, self.agent.toolbox)) < len(calls)
        )

    def _ask(self, request: ModelRequest, proceed: Proceed) -> Any:
        if request.agent is self.agent and self._is_over():  # a fork may ask again, unjudged
            raise Paused(say("The trial is over."))
        return proceed(request)

    def _call(self, request: ToolRequest, proceed: Proceed) -> Any:
        if self.done or self._is_over() or not request.tool:
            return Result("Not run: the trial was over.", "refused")
        expected = self._turn.paired(self._latest_calls(), self.agent.toolbox)[request.call]
        if expected.result:
            request.note("eval", say("Not run: this result is from the saved conversation."))
            return replace(expected.result)
        if request.tool.confirm or not (request.tool.read_only or self.writes):
            request.note("eval", say("Not run: an eval approves nothing and writes nothing."))
            return STAND_IN
        return proceed(request)

    def __repr__(self) -> str:
        return f"[{self.variant}] {self.case.name or self.case.question}\n  {self.verdict}"
