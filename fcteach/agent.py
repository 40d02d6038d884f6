"""The loop: answer the open calls, else ask the model, until there is an answer.

A normal step and a resume after an approval, an interrupt or a failure are the same code.
Everything that makes it sturdy is in `guards`. Lessons 1, 4 and 9 write this loop by hand.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

from fcteach.batch import close_started, run_calls
from fcteach.forks import forked
from fcteach.guards import Guards
from fcteach.guards.approval import ask_about_shared_writes, awaits_decision, not_run
from fcteach.guards.audit import AuditLog
from fcteach.guards.base import Guard, ModelRequest, Paused
from fcteach.guards.repeat_limit import is_stuck
from fcteach.i18n import say
from fcteach.intake import take_in
from fcteach.models.connection import connect
from fcteach.models.llm import LLM
from fcteach.models.reply import Message, Reply
from fcteach.options import check_options, inherited, limits
from fcteach.run import Run
from fcteach.saved import Saved
from fcteach.storage import FilePath
from fcteach.text import copied, sendable
from fcteach.tools.context import User
from fcteach.tools.results import Result, written
from fcteach.tools.toolbox import Toolbox
from fcteach.trace import Call, Trace, Turn


class Agent:
    """One conversation with a model and its tools, hardened by default."""

    def __init__(
        self,
        tools: Toolbox | Iterable[Any] = (),
        llm: LLM | str | None = None,
        *,
        system: str | None = None,
        user: User | None = None,
        state: Any = None,
        max_rounds: int = 5,
        max_tools: int = 128,
        max_context_tokens: int | None = None,
        max_result_chars: int = 20_000,
        parallel: bool | Literal["auto"] = "auto",
        stream: bool | Callable[[str], object] = False,
        guards: Iterable[Guard] = (),
        without: str | Iterable[str] = (),
    ) -> None:
        self.toolbox = tools if isinstance(tools, Toolbox) else Toolbox(tools)
        self.llm = connect(llm) if llm is None or isinstance(llm, str) else llm
        self.user, self.state, self.parallel, self.stream = user, state, parallel, stream
        self.max_rounds, self.max_tools = max_rounds, max_tools
        self.max_context_tokens, self.max_result_chars = max_context_tokens, max_result_chars
        self.guards = Guards(guards, without)
        self.trace = Trace(system and sendable(system), turns=[])
        self.run: Run | None = None  # the latest
        self.memory: dict[str, Any] = {}  # what guards remember, by name; never saved or forked
        self._waiting: dict[str, Call] = {}  # those of your own calls that paused, by their gist
        self._busy = threading.Lock()
        check_options(self)

    def ask(self, text: str) -> Run:
        """Ask a question. Whatever was still pending is closed, unrun."""
        if not isinstance(text, str) or not text.strip():
            raise ValueError(f"A question is a string with some text in it, not {text!r}.")
        with self._one_at_a_time():
            left_over = self._open_calls()
            close_started(left_over)
            for call in left_over:
                call.result = call.result or not_run(call)
            self.run = None
            self.trace.turns.append(Turn(sendable(text)))
            return self._loop(self.trace.turns[-1])

    def resume(self) -> Run:
        """Go on after an approval, an interrupt or a `ModelError`."""
        if not self.trace.turns:
            raise ValueError("There is nothing to resume. Call agent.ask() first.")
        if self.run and self.run.status != "paused":
            return self.run
        with self._one_at_a_time():
            return self._loop(self.trace.turns[-1])

    def _loop(self, turn: Turn) -> Run:
        try:
            while turn.ending is None:
                if turn.open_calls:
                    run_calls(self, turn.rounds[-1].calls)
                else:
                    self._ask_model(turn)
            self.run = Run(*turn.ending, pending=[], agent=self)
        except Paused as pause:
            pending = [call for call in self.pending if call.round]
            self.run = Run("paused", "", str(pause), pending, self)
        return self.run

    def _ask_model(self, turn: Turn) -> None:
        if len(turn.replied) == len(turn.rounds):  # else the last request failed, and is made again
            turn.rounds.append(self.trace.next_round())
        round, stop = turn.rounds[-1], self._reason_to_stop(turn)
        messages = self.trace.messages(self.llm.origin)
        tools = [] if stop else self.toolbox.schemas
        request = ModelRequest(self, round, messages, tools, self.llm.settings)
        take_in(Reply.of(self.guards.ask_model(request)), request, stop)
        self.trace.changed()

    def _reason_to_stop(self, turn: Turn) -> str | None:
        if is_stuck(turn):
            return say("The model kept repeating its calls after being told to stop.")
        if len(turn.replied) >= self.max_rounds:
            return say("The limit of {n} rounds was reached (max_rounds).", n=self.max_rounds)
        return None

    def call(self, name: str, arguments: dict[str, Any] | None = None) -> Result:
        """Run one tool from your own code, through the same guards.

        If the outcome is "waiting", approve the call in `agent.pending` and make it again.
        """
        self.guards.check_cover(self.toolbox)
        tool = self.toolbox.find(name)
        call = Call("", tool.name if tool else name, written(arguments or {}))
        if (earlier := self._waiting.pop(call.gist, None)) and not earlier.result:
            call = earlier
        else:
            call.id = f"direct{len(self.trace.direct) + 1}"
            self.trace.direct.append(call)
        try:
            run_calls(self, [call])
        except Paused as pause:
            self._waiting[call.gist] = call
            return Result.error("waiting", f"Not run yet. {pause}")
        assert call.result
        return call.result

    @property
    def pending(self) -> list[Call]:
        """The calls that await `approve` or `deny`."""
        return [call for call in self._open_calls() if awaits_decision(self, call)]

    def approve(self, call: Call | str) -> None:
        """Allow one run of this call. Nothing runs until `resume`."""
        own = self._own(call)
        own.approved, own.denied = True, None
        self.trace.changed()

    def deny(self, call: Call | str, reason: str = "") -> None:
        own = self._own(call)
        own.approved, own.denied = False, sendable(reason)
        self.trace.changed()

    def _open_calls(self) -> list[Call]:
        proposed = [call for turn in self.trace.turns[-1:] for call in turn.open_calls]
        return proposed + [call for call in self._waiting.values() if not call.result]

    def _own(self, wanted: Call | str) -> Call:
        for call in self._open_calls():
            is_copy = isinstance(wanted, Call) and (wanted.id, wanted.gist) == (call.id, call.gist)
            if is_copy or wanted == call.id:
                return call
        raise ValueError(f"{wanted!r} is not waiting for a decision. See agent.pending.")

    @property
    def messages(self) -> list[Message]:
        """A copy of the whole conversation, as plain dicts."""
        return copied(self.trace.messages())

    @property
    def audit(self) -> AuditLog:
        """Every call, the refused and denied too: who, when, what, outcome, duration."""
        return AuditLog.of(self.trace)

    def fork(
        self, round: int | None = None, *, edit: dict[int, str] | None = None, **options: Any
    ) -> "Agent":
        """A separate conversation, as this one stood before `round`. Call `resume` on it.

        `edit` maps indexes of its `messages` to new text.
        """
        fork = self._around(forked(self.trace, round, edit or {}), inherited(self) | options)
        ask_about_shared_writes(fork, fork._open_calls())
        return fork

    def save(self, path: FilePath) -> None:
        Saved(limits(vars(self)), self.trace).save(path)

    @classmethod
    def load(
        cls, path: FilePath, tools: Any = (), llm: LLM | str | None = None, **options: Any
    ) -> "Agent":
        """Open a saved conversation. The user, state and guards are code, so give them again."""
        saved = Saved.load(path)
        given = {"tools": tools, "llm": llm, **options}
        return cls._around(saved.trace, limits(saved.limits) | given)

    @classmethod
    def _around(cls, trace: Trace, options: dict[str, Any]) -> "Agent":
        options.setdefault("system", trace.system)
        agent = cls(**options)
        trace.system, agent.trace = agent.trace.system, trace
        agent._waiting = {call.gist: call for call in trace.direct if call.asked}
        return agent

    @contextmanager
    def _one_at_a_time(self) -> Iterator[None]:
        self.guards.check_cover(self.toolbox)
        if self._busy.locked():
            raise RuntimeError("This agent is still answering. Use agent.fork() to ask beside it.")
        try:
            with self._busy:
                yield
        except KeyboardInterrupt:
            # A new one, since Jupyter takes a second to draw a traceback that goes through the SDK.
            raise KeyboardInterrupt("Call agent.resume() to go on.") from None
        finally:
            self.trace.changed()

    def __repr__(self) -> str:
        tools, rounds = len(self.toolbox), len(self.trace.rounds)
        return f"<Agent: {self.llm.label}, {tools} tools, {rounds} rounds>"
