"""What else a user waits for, at a usual size and at ten times it. Arguments pick rows by a word.

Ten runs at the usual size are timed against one at ten times it, so that both make as much garbage.
The two take turns, and each figure is the median of nine. Set-up is not timed.
"""

import json
import random
import statistics
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import httpx2
import openai
import peers

import fcteach as fc
from fcteach.course.examples import TOOLS
from fcteach.models.llm import LLM

Job = Callable[[], object]
WORDS = sorted({word for word in json.__doc__.lower().split() if word.isalpha()})
FOLDER = tempfile.TemporaryDirectory()


def scripted(calls: int = 1, provider: str | None = None) -> LLM:
    """A model that costs next to nothing: calls for a question, and an answer for results."""

    def handle(request: httpx2.Request) -> httpx2.Response:
        asked = request.content.rfind(b'"role":"user"') > request.content.rfind(b'"role":"tool"')
        function = {"name": "tool0", "arguments": '{"key": "k"}'}
        said = {"tool_calls": [{"function": function}] * calls} if asked else {"content": "Done."}
        return httpx2.Response(200, json={"choices": [{"message": said}]})

    http = httpx2.Client(transport=httpx2.MockTransport(handle))
    return fc.connect(
        "m", client=openai.OpenAI(api_key="none", http_client=http), provider=provider
    )


def conversation(questions: int, calls: int = 1, **options: int) -> fc.Agent:
    agent = fc.Agent([fc.tool(read_only=True)(peers.lookup("tool0"))], scripted(calls), **options)
    return ask(agent, questions)


def ask(agent: fc.Agent, questions: int) -> fc.Agent:
    for number in range(questions):
        assert agent.ask(f"Look up record {number}").status == "answered"
    return agent


def asking(topics: dict | None = None, provider: str | None = None) -> Callable[[int], Job]:
    """Questions to an agent whose context is already full, so that each request is as large."""

    def prepare(size: int) -> Job:
        box = fc.Toolbox([fc.tool(read_only=True)(peers.lookup("tool0"))], topics=topics)
        agent = fc.Agent(box, scripted(provider=provider), max_context_tokens=4000)
        ask(agent, 50)
        return lambda: ask(agent.fork(), size)

    return prepare


def recording(size: int) -> Job:
    def job() -> None:
        with tempfile.TemporaryDirectory() as folder:
            llm = fc.record(scripted(), Path(folder, "replies.json"))
            for number in range(size):
                llm.reply([{"role": "user", "content": str(number)}], [], llm.settings)

    return job


def toolbox(size: int) -> fc.Toolbox:
    words = random.Random(size)
    return fc.Toolbox(
        fc.tool(description=" ".join(words.sample(WORDS, 9)))(peers.lookup(f"tool{n}"))
        for n in range(size)
    )


def broken_messages(size: int) -> list[dict]:
    return [m for n, m in enumerate(conversation(10).messages * (size // 40)) if n % 10 != 2]


def selecting(size: int) -> Job:
    box = toolbox(size)
    box.select("index them")
    return lambda: box.select("Please encode this object, and then decode that string")


def saved(size: int) -> tuple[fc.Agent, Path]:
    agent, path = conversation(size), Path(FOLDER.name, f"saved{size}.json")
    agent.save(path)
    return agent, path


def writing(size: int) -> Job:
    def job() -> None:
        agent = fc.Agent([peers.lookup("tool0")], "practice")
        assert all(agent.call("tool0", {"key": str(n)}).ok for n in range(size))

    return job


def evaluating(size: int) -> Job:
    cases = [fc.Case(f"Weather in City{n}?", "get_weather") for n in range(size)]
    return lambda: fc.evaluate(cases, TOOLS, fc.connect("practice"), trials=3, quiet=True)


def with_input(make: Callable[[int], object], use: Callable[..., object]) -> Callable[[int], Job]:
    def prepare(size: int) -> Job:
        given = make(size)
        return lambda: use(given)

    return prepare


def agent_loop(llm: LLM, functions: dict, schemas: list, question: str) -> str:
    return fc.Agent(functions.values(), llm).ask(question).answer


JOBS: dict[str, tuple[int, Callable[[int], Job]]] = {
    "Define tools": (100, with_input(int, toolbox)),
    "Lint tools": (100, with_input(toolbox, fc.Toolbox.lint)),
    "Select among tools": (100, selecting),
    "Check messages": (1000, with_input(broken_messages, fc.check)),
    "Check pasted messages": (1000, with_input(lambda n: str(broken_messages(n)), fc.check)),
    "Repair messages": (1000, with_input(broken_messages, fc.repair)),
    "Save questions": (100, with_input(saved, lambda given: given[0].save(given[1]))),
    "Load questions": (100, with_input(saved, lambda given: fc.Agent.load(given[1]))),
    "Fork questions": (100, with_input(conversation, fc.Agent.fork)),
    "Page of questions": (30, with_input(conversation, lambda a: fc.inspect(a.fork()).to_html())),
    "Ask questions, 4,000-token context": (100, asking()),
    "The same with topics and a provider": (100, asking({"travel": ["flight"]}, "deepseek")),
    "Record replies": (100, recording),
    "Calls in one reply": (100, with_input(int, lambda n: conversation(1, calls=n))),
    "Writes by agent.call": (1000, writing),
    "Eval cases, 3 trials each": (10, evaluating),
    "Grade loops as hardened": (1, with_input(range, lambda r: [fc.grade(agent_loop) for _ in r])),
}


def milliseconds(job: Job, runs: int) -> float:
    start = time.perf_counter()
    kept = [job() for _ in range(runs)]
    return 1000 * (time.perf_counter() - start) / len(kept)


def timed(prepare: Callable[[int], Job], size: int) -> list[float]:
    usual, large = prepare(size), prepare(10 * size)
    pairs = [(milliseconds(usual, 10), milliseconds(large, 1)) for _ in range(9)]
    return [statistics.median(times) for times in zip(*pairs, strict=True)]


def megabytes(questions: int) -> float:
    tracemalloc.start()
    agent = conversation(questions)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert len(agent.trace.turns) == questions
    return held / 1e6


def row(title: str, size: int, measure: Callable[[int], list[float]], unit: str) -> None:
    if all(word.lower() in title.lower() for word in sys.argv[1:]):
        usual, large = measure(size)
        figures = f"{usual:,.1f} {unit} | {large:,.1f} {unit} | {large / usual:.1f}"
        print(f"| {title} | {size:,} | {figures} |", flush=True)


print("| Job | Usual size | At that size | At ten times | Growth |\n|---|--:|--:|--:|--:|")
for title, (size, prepare) in JOBS.items():
    row(title, size, partial(timed, prepare), "ms")
conversation(1)  # so that no import counts as memory
row("Memory after questions", 100, lambda size: [megabytes(size), megabytes(10 * size)], "MB")
