"""What the inspector shows: a conversation as steps, one for each round.

Steps come from an agent's trace or a message list here, and from a client in `traffic`.
Nothing here is HTML. Lesson 2 steps through them.
"""

from dataclasses import dataclass, field
from typing import Any

from fcteach import items, pairing
from fcteach.attempts import difference
from fcteach.i18n import say
from fcteach.models.reply import Message
from fcteach.pairing.reading import read_messages
from fcteach.pairing.rules import is_responses
from fcteach.trace import Call, Note, Round, Trace


@dataclass(eq=False)
class Step:
    """One request and what came of it."""

    history: list[Message]  # shared between steps: this one sent the first `length`
    length: int
    tools: list[Message] | None = None  # None if nobody recorded them
    settings: dict[str, Any] = field(default_factory=dict)
    key: str = "messages"  # or "input", where the history is Responses items
    model: str = ""
    reply: Message | None = None
    usage: dict[str, int] | None = None
    streaming: bool = False
    at: float | None = None
    seconds: float | None = None
    error: str | None = None
    failures: list[str] = field(default_factory=list)  # of the attempts before the last
    notes: list[Note] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)  # an agent's records of the reply's calls
    records: dict[str, Call] = field(default_factory=dict)  # those of every round, by id

    @property
    def sent(self) -> list[Message]:
        return self.history[: self.length]

    def body(self, messages: list[Message]) -> dict[str, Any]:
        return {**self.settings, self.key: messages}

    def as_chat(self, entry: Message) -> Message:
        return items.to_messages([entry])[0] if self.key == "input" else entry

    def changes(self, before: "Step | None") -> tuple[list[int], list[Message]]:
        """The indexes of the new messages, and the earlier messages that are no longer sent."""
        if before is None or (before.history is self.history and before.length <= self.length):
            return list(range(before.length if before else 0, self.length)), []
        earlier, new, gone = before.sent, [], []
        index = kept_to = 0
        for piece in difference(earlier, self.sent):
            if isinstance(piece, tuple):
                gone += earlier[kept_to : piece[0]]
                index, kept_to = index + piece[1] - piece[0], piece[1]
            else:
                new.append(index)
                index += 1
        gone += earlier[kept_to:]
        roles = {str(self.as_chat(self.history[index]).get("role")) for index in new}
        if gone and before.reply and "assistant" not in roles:  # dropped before it was ever sent
            gone.append(before.reply)
        return new, gone


def trace_steps(trace: Trace) -> list[Step]:
    history, steps = trace.messages(), []
    records = {call.id: call for call in trace.calls}
    length = 1 if trace.system else 0
    for turn in trace.turns:
        length += 1
        for round in turn.rounds:
            steps.append(_round_step(round, Step(history, length, records=records)))
            length += 1 + len(round.calls) if round.reply else 0
    for attempt, messages, tools in trace.requests():
        if 0 < attempt.round <= len(steps):
            step = steps[attempt.round - 1]
            step.failures += [step.error] if step.error else []
            step.history, step.length, step.tools = messages, len(messages), tools
            step.settings, step.model = attempt.settings, step.model or attempt.model
            step.at, step.seconds, step.error = attempt.at, attempt.seconds, attempt.error
    if trace.turns and not trace.turns[-1].rounds:  # forked at its question, and not yet resumed
        steps.append(Step(history, len(history), records=records))
    return steps


def _round_step(round: Round, step: Step) -> Step:
    step.notes = list(round.notes)
    if reply := round.reply:
        step.reply, step.usage, step.model = reply.message, reply.usage, reply.model
        step.calls = round.calls
    elif draft := round.draft:
        step.reply, step.streaming = {"role": "assistant", **draft.message()}, True
    if round.ending and round.ending.reason:
        step.notes.append(Note(say("stopped"), round.ending.reason))
    return step


def list_steps(document: Any, provider: str | None) -> list[Step]:
    """Each assistant message was a reply to the messages before it."""
    history = read_messages(document)
    whole = Step(
        history, len(history), key="input" if is_responses(document, history) else "messages"
    )
    if isinstance(document, dict) and isinstance(document.get(whole.key), list):
        whole.settings = {k: v for k, v in document.items() if k not in (whole.key, "tools")}
        whole.tools = tools_of(document)
    located = [(message, [index]) for index, message in enumerate(history)]
    steps = [
        Step(history, indexes[0], key=whole.key, reply=message)
        for message, indexes in (
            items.located_messages(history) if whole.key == "input" else located
        )
        if message.get("role") == "assistant" and indexes[0]
    ]
    answered = steps and whole.as_chat(history[-1]).get("role") == "assistant"
    if not answered or whole.settings or pairing.check(whole.body(history), provider):
        steps.append(whole)
    return steps


def tools_of(body: dict[str, Any]) -> list[Message]:
    tools = body.get("tools")
    return [tool for tool in tools if isinstance(tool, dict)] if isinstance(tools, list) else []


def worth_seeing(steps: list[Step]) -> int:
    """The last round, unless it went smoothly and an earlier one of its question did not."""
    for number in range(len(steps), 0, -1):
        step = steps[number - 1]
        if number < len(steps) and step.reply and not step.reply.get("tool_calls"):
            break
        unfinished = not step.reply or any(call.result is None for call in step.calls)
        if unfinished or step.error or step.failures or step.notes:
            return number
    return len(steps)
