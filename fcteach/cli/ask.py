"""`fcteach ask`: one question to the example tools, with each round printed as it arrives.

It is the inspector's view in plain text, less the requests. Lesson 10 explains the fragments.
"""

import re
import time
from argparse import Namespace
from collections.abc import Iterator

import fcteach as fc
from fcteach.cli import show
from fcteach.course.examples import TOOLS
from fcteach.i18n import say
from fcteach.trace import Round, Trace

A_PAGE, CHARACTERS_A_SECOND = 3000, 2_000_000


def lines(round: Round) -> Iterator[str]:
    """The round so far. Nothing follows a part that may still grow, so the text only lengthens."""
    if round.draft:
        text = "".join(round.draft.text)
        calls = [(call.name, "".join(call.arguments)) for call in round.draft.calls]
    else:
        text = round.reply.message["content"] if round.reply else ""
        calls = [(call.name, call.raw) for call in round.calls]
    yield say("Round {n}", n=round.number)
    if text:
        yield say("  model: {text}", text=text)
    for number, (name, arguments) in enumerate(calls, 1):
        yield say("  call {n}: {call}", n=number, call=f"{name} {arguments}")
    for number, call in enumerate(round.calls, 1):
        if call.result is None:
            return
        yield say("  answers call {n} ({id}): {text}", n=number, id=call.id, text=call.result.text)


class Printer:
    def __init__(self, trace: Trace) -> None:
        self.trace, self.printed, self.rest_until = trace, "", 0.0

    def __call__(self) -> None:
        started = time.monotonic()
        if started < self.rest_until and self.trace.rounds[-1].draft:
            return
        rounds = [
            "\n".join(line.replace("\n", "\n    ") for line in lines(round))
            for round in self.trace.rounds
        ]
        text = "\n".join(rounds)
        # The longer a stream's text, the more of its pieces are printed together.
        self.rest_until = started + (len(text) - A_PAGE) / CHARACTERS_A_SECOND
        if text.startswith(self.printed):
            show(text[len(self.printed) :], end="")
        elif self.trace.rounds[-1].reply:
            # The reply was retried or mended, so print its round again.
            show("\n" + rounds[-1], end="")
        else:
            return
        self.printed = text


def run(options: Namespace) -> int:
    agent = fc.Agent(TOOLS, llm=fc.connect(options.model), stream=True)
    show(say("[practice model: scripted]") if agent.llm.scripted else f"[{agent.llm.label}]")
    agent.trace.watchers.append(Printer(agent.trace))
    try:
        outcome = agent.ask(" ".join(options.question))
    except fc.ModelError as error:
        show("\n" + re.sub(r"[Cc]all agent.resume\(\)", "ask again", str(error)), error=True)
        return 1
    show(f"\n{outcome.reason}" if outcome.reason else "")
    return 0 if outcome.status == "answered" else 1
