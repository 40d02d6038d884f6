"""A copy of a trace, taken back to a round and with some messages rewritten. Lesson 2 forks one.

It holds no approval, which covers one run of one call, and nothing runs while it is made.
"""

from dataclasses import replace

from fcteach.models.reply import Reply
from fcteach.text import copied, sendable
from fcteach.tools.results import Result
from fcteach.trace import Call, Round, Trace, Turn


def forked(original: Trace, round: int | None, edit: dict[int, str]) -> Trace:
    """The trace as it stood before the request of `round`."""
    end = original.next_round().number
    if round is not None and not 1 <= round <= end:
        raise ValueError(f"There is no round {round} to fork at. The rounds are 1 to {end - 1}.")
    end, turns = round or end, []
    for turn in original.turns:
        rounds = [_copy(earlier) for earlier in turn.rounds if earlier.number < end]
        turns.append(replace(turn, rounds=rounds))
        if len(rounds) < len(turn.rounds):
            break
    attempts = [attempt for attempt in original.attempts if attempt.round < end]
    # The original's own sets, so that a write which it makes later counts too.
    inherited = [*original.inherited, original.written]
    trace = Trace(original.system, turns, attempts, inherited=inherited)
    for index, text in edit.items():
        _rewrite(trace, index, sendable(text))
    return trace


def _copy(round: Round) -> Round:
    calls = [replace(call, notes=[*call.notes]) for call in round.calls]
    for call in calls:
        call.result = call.result and replace(call.result)
        call.drop_unused_approval()
    reply = round.reply and replace(round.reply, message=copied(round.reply.message))
    return Round(round.number, reply, calls, round.ending, [*round.notes])


def _rewrite(trace: Trace, index: int, text: str) -> None:
    authors: list[object] = [trace] if trace.system else []
    for turn in trace.turns:
        authors.append(turn)
        for round in turn.replied:
            authors += [round.reply, *round.calls]
    if not -len(authors) <= index < len(authors) or not text.strip():
        raise ValueError(f"To edit a message, give an index below {len(authors)} and some text.")
    match authors[index]:
        case Trace():
            trace.system = text
        case Turn() as turn:
            turn.question = text
        case Reply() as reply:
            reply.message["content"] = text
        case Call() as call:
            call.result = Result(text, outcome="edited")
