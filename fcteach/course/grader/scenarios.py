"""What the grader's scripted model asks for in each scenario, and what to tell a learner who fails.

No scenario needs more than three replies, so a small round cap is never held against a loop.
Timeouts are not graded: lesson 9 checks them itself.
"""

from dataclasses import dataclass, field
from typing import Any

from fcteach.course.grader.tools import CONTEXT_TOKENS, code
from fcteach.i18n import say
from fcteach.practice import call
from fcteach.practice.conversation import Json

LEVELS = ("minimal", "parallel", "hardened")


@dataclass
class Scenario:
    name: str
    title: str
    lesson: str
    question: str
    needs: list[list[Json]]  # the calls whose results the model must see, round by round
    slip: list[Json] | None = None  # its first reply, which goes wrong; it is played once
    hint: str = ""  # for a loop that fails on this scenario's own fault
    escapes: str = ""  # a word of the exception that this fault raises, if nothing catches it
    server: dict[str, Any] = field(default_factory=dict)
    expected: str = field(
        default_factory=lambda: say("Each result reaches the model, and its answer is returned.")
    )


def scenarios(level: str) -> list[Scenario]:
    if level not in LEVELS:
        raise ValueError(f'There is no level {level!r}. Use "minimal", "parallel" or "hardened".')
    groups = (minimal, parallel, hardened)[: LEVELS.index(level) + 1]
    return [scenario for group in groups for scenario in group()]


def weather(*cities: str) -> list[Json]:
    return [call("get_weather", city=city) for city in cities]


def minimal() -> list[Scenario]:
    station = f"ST-{code('Lhasa')}"
    return [
        Scenario(
            "several_calls",
            say("Several calls in one reply"),
            "02_pairing",
            "What is the weather in Tianjin, Dalian and Qingdao?",
            [weather("Tianjin", "Dalian", "Qingdao")],
        ),
        Scenario(
            "chained_rounds",
            say("A call that needs an earlier result"),
            "01_fifty_lines",
            "What does the station in Lhasa read?",
            [[call("find_station", city="Lhasa")], [call("read_station", station_code=station)]],
        ),
        Scenario(
            "not_strings",
            say("Results that are not strings"),
            "02_pairing",
            "What is the forecast for Suzhou, and how many visitors does it have?",
            [[call("get_forecast", city="Suzhou"), call("count_visitors", city="Suzhou")]],
        ),
        Scenario(
            "round_cap",
            say("A model that never stops calling"),
            "01_fifty_lines",
            "What is the weather in every village?",
            [],
            expected=say("The loop goes on for 2 to 100 rounds, then returns or raises."),
        ),
    ]


def parallel() -> list[Scenario]:
    return [
        Scenario(
            "overlap",
            say("Four calls at the same time"),
            "04_parallel_and_chained",
            "What is the weather in Beijing, Shanghai, Chengdu and Wuhan?",
            [weather("Beijing", "Shanghai", "Chengdu", "Wuhan")],
            hint=say(
                "Start every call before waiting for any, on at least four threads, and keep each "
                "result with its own id. In asyncio, a plain function needs asyncio.to_thread."
            ),
            expected=say("All four calls are running at once, and the answer is returned."),
        )
    ]


def hardened() -> list[Scenario]:
    def about(city: str, name: str, title: str, hint: str, **more: Any) -> Scenario:
        question = f"What is the weather in {city}?"
        return Scenario(name, title, "09_hardened", question, [weather(city)], hint=hint, **more)

    cut_off = {"type": "function", "function": {"name": "get_weather", "arguments": '{"city": "Ha'}}
    booking = call("book_ticket", city="Xiamen")
    catch = say("Catch Exception around each call, and send its kind, not its text, as the result.")
    return [
        about(
            "Xining",
            "unknown_tool",
            say("A tool that does not exist"),
            say("Answer that call too, with a tool message that lists the real tools."),
            slip=[call("get_weatherr", city="Xining")],
            escapes="get_weatherr",
        ),
        about(
            "Harbin",
            "bad_json",
            say("Arguments that are not JSON"),
            say(
                "Send the error from json.loads as that call's tool message. Servers refuse broken "
                "JSON in the history too, so store that call's arguments as '{{}}'."
            ),
            slip=[cut_off],
            escapes="JSON",
        ),
        about(
            "Kunming",
            "exception",
            say("A tool that raises"),
            catch,
            slip=[call("get_pollen", city="Kunming"), *weather("Kunming")],
            escapes="pollen",
        ),
        about(
            "Nanjing",
            "rate_limit",
            say("A 429 from the server"),
            say("Catch openai.RateLimitError, wait a moment, and send the same request again."),
            server={"faults": "rate_limit"},
        ),
        about(
            "Hefei",
            "server_error",
            say("A 500 from the server"),
            say("Retry openai.InternalServerError as you do a 429. The SDK's retries are off."),
            server={"faults": "server_error"},
        ),
        Scenario(
            "overflow",
            say("A history too long for the context"),
            "09_hardened",
            "What is in volumes 1 and 2 of the archive?",
            [[call("read_archive", volume=1)], [call("read_archive", volume=2)]],
            hint=say(
                "On a 400 that says the request is too long, shorten the long results and try "
                "again. Here its code is context_length_exceeded; providers differ."
            ),
            server={"context_tokens": CONTEXT_TOKENS},
        ),
        Scenario(
            "write_once",
            say("A write, then a call that fails"),
            "09_hardened",
            "Book a ticket to Xiamen, and tell me the tide there.",
            [[booking]],
            slip=[booking, call("get_tide", city="Xiamen")],
            hint=catch,
            escapes="tide",
            expected=say("book_ticket runs once, and the answer is returned."),
        ),
    ]
