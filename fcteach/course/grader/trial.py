"""One scenario played against one loop: the scripted model, the clock, and what happened.

Like a real model, this one asks again for any result that it cannot find under its call's id.
Judging is left to `diagnosis`. Lesson 2 shows the same.
"""

import json
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from fcteach.course.grader.scenarios import Scenario, weather
from fcteach.course.grader.tools import code, make_tools
from fcteach.course.watchdog import run_until, stop_here
from fcteach.i18n import say
from fcteach.models.connection import connect
from fcteach.practice.conversation import Call, Json, read_call, read_turns, text_of

Loop = Callable[..., Any]


class Trial:
    MOST_REQUESTS = 105  # a cap of 100, and a last request or two
    MOST_SECONDS = 20
    SILENCE_SECONDS = 5  # with no request and no call, the loop is taken to hang
    BACKOFF_SECONDS = 12  # the same, after the server has refused a request
    OVERLAP_SECONDS = 2  # how long a call waits for the others to start

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.llm = connect("practice", script=self.reply, max_retries=0, **scenario.server)
        self.llm.wire.watchers.append(self.on_response)
        self.answer = f"AN-{code(scenario.question)}"
        self.slip = scenario.slip
        self.asked: list[Json] = []
        self.seen: set[str] = set()
        self.lacking = ""  # what kept the model from answering its latest request
        self.answered = self.asked_again = False
        self.ran: list[str] = []
        self.all_started, self.ran_alone = threading.Event(), False
        self.returned: object = None
        self.error: BaseException | None = None
        self.hung = self.over = False
        self.modules = len(sys.modules)
        self.started = self.last_sign = time.monotonic()

    def run(self, loop: Loop) -> None:
        tools = make_tools(self.on_call)
        functions, schemas = {tool.name: tool for tool in tools}, [tool.schema for tool in tools]
        self.started = self.last_sign = time.monotonic()
        try:
            self.returned = run_until(
                self.give_up, lambda: loop(self.llm, functions, schemas, self.scenario.question)
            )
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            self.error = error
        finally:
            self.over = True

    def give_up(self) -> bool:
        now = time.monotonic()
        if self.modules != len(sys.modules):  # a slow import is no hang
            self.modules, self.last_sign = len(sys.modules), now
        patience = self.BACKOFF_SECONDS if self.refusal() else self.SILENCE_SECONDS
        self.hung = now > min(self.last_sign + patience, self.started + self.MOST_SECONDS)
        return self.hung or self.over

    def on_response(self) -> None:
        self.last_sign = time.monotonic()
        self.over = self.over or len(self.llm.wire.exchanges) > self.MOST_REQUESTS
        if self.over:
            stop_here()

    def on_call(self, name: str, city: object) -> None:
        self.last_sign = time.monotonic()
        self.ran.append(name)
        if self.scenario.name != "overlap" or self.ran_alone:
            return
        position = len(self.ran)
        if position >= 4:
            self.all_started.set()
        if self.all_started.wait(self.OVERLAP_SECONDS):
            time.sleep(max(4 - position, 0) * 0.02)  # they finish out of order, as real calls do
        else:
            self.ran_alone = True

    def reply(self, body: Json) -> str | list[Json]:
        if not any(self.scenario.question in text_of(each) for each in body["messages"]):
            self.lacking = say("The last request does not hold the question.")
            return "What was the question?"
        wanted = self.slip or self.still_needed(body)
        if not wanted:
            self.answered = True
            return f"Here is your answer: {self.answer}."
        if wanted[0] in self.asked and body.get("parallel_tool_calls") is not False:
            self.asked_again = True
            self.lacking = say(
                "The model did not find the result of {call} under that call's id.",
                call="{name}({arguments})".format(**wanted[0]["function"]),
            )
        if not body.get("tools") or body.get("tool_choice") == "none":
            self.lacking = self.lacking or say("The model needed a tool, and none was offered.")
            return "I could not find out."
        self.slip = None
        self.asked += wanted
        return wanted

    def still_needed(self, body: Json) -> list[Json]:
        if self.scenario.name == "round_cap":
            return weather(f"Village {len(self.asked) + 1}")
        if self.scenario.name != "overflow":  # there, dropping an old round is a fair way to trim
            self.seen.clear()
        self.seen |= {c.key for turn in read_turns(body) for c in turn.calls if has_own_result(c)}
        for calls in self.scenario.needs:
            if missing := [each for each in calls if read_call(each).key not in self.seen]:
                return missing
        return []

    def refusal(self) -> Json | None:
        """The server's error, if it refused the latest request."""
        exchanges = self.llm.wire.exchanges
        if not exchanges or (last := exchanges[-1]).status in (200, None) or not last.received:
            return None
        return {**json.loads(b"".join(last.received))["error"], "status": last.status}


def has_own_result(made: Call) -> bool:
    return any(str(code(value)) in (made.result or "") for value in made.arguments.values())
