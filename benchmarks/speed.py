"""fcteach, with every default guard on, timed beside five frameworks and a plain SDK loop.

Runs are interleaved, and each is checked for having done all its work. Arguments pick peers.
"""

import gc
import platform
import random
import re
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import peers
import server
from tqdm import tqdm


@dataclass
class Work:
    title: str
    tools: int = 2
    rounds: int = 2  # requests, of which the last gets the answer
    calls: int = 1  # in each of the other replies
    seconds: float = 0
    chunks: int = 0
    buffered: bool = False  # the whole stream in one HTTP body, as from a buffering proxy
    default_caps: bool = False
    new_process: bool = False
    per_round: bool = False
    runs: int = 15

    @property
    def answer(self) -> str:
        return "word " * self.chunks + "done"

    def plan(self, peer: str) -> list[bytes]:
        keys = iter(range(self.rounds * self.calls))
        batches = [[next(keys) for _ in range(self.calls)] for _ in range(self.rounds - 1)]
        return [
            server.reply(
                [server.call(f"tool{n % self.tools}", {"key": f"k{n}"}, f"c{n}") for n in batch]
            )
            for batch in batches
        ] + [last_reply(peer, self.answer, self.chunks > 0, self.buffered)]


def last_reply(peer: str, answer: str, streamed: bool = False, buffered: bool = False) -> bytes:
    """smolagents ends a run with a call of its own tool, and the others with text."""
    final = server.call("final_answer", {"answer": answer}, "last")
    if not streamed:
        return server.reply([final] if peer == "smolagents" else answer)
    if peer != "smolagents":
        return server.stream(
            [{"content": piece} for piece in re.findall(r"\S+ ?", answer)], buffered
        )
    pieces = re.findall(r"\S+ ?", final["function"]["arguments"])
    calls = [
        server.call("final_answer", "", "last"),
        *({"function": {"arguments": p}} for p in pieces),
    ]
    return server.stream([{"tool_calls": [{"index": 0, **call}]} for call in calls], buffered)


WORKS = [
    Work("A round, 2 rounds with 2 tools", per_round=True, runs=200),
    Work("A round, 50 rounds with 20 tools", tools=20, rounds=50, per_round=True, runs=15),
    Work("A round, 200 rounds with 100 tools", tools=100, rounds=200, per_round=True, runs=11),
    Work("A stream of 2,000 chunks", rounds=1, chunks=2000, runs=7),
    Work("The same in one HTTP body", rounds=1, chunks=2000, buffered=True, runs=7),
    Work("64 read-only calls of 100 ms", calls=64, seconds=0.1, default_caps=True, runs=5),
    Work("The same with thread caps lifted", calls=64, seconds=0.1, runs=5),
    Work("A new process to its first answer", new_process=True, runs=21),
]


def prepared(work: Work, peer: str, url: str) -> peers.Ask:
    if not work.new_process:
        tools = [peers.lookup(f"tool{n}", work.seconds) for n in range(work.tools)]
        return peers.PEERS[peer](
            url, tools, None if work.default_caps else work.rounds + 2, work.chunks > 0
        )
    command = [sys.executable, Path(peers.__file__), peer, url]
    started: list[subprocess.Popen[str]] = []

    def ask(question: str) -> str:
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        answer = started[-1].stdout.readline()
        started[-1].kill()  # the time that it takes to exit is not waited for by anyone
        return answer.strip()

    return ask


def milliseconds(work: Work, peer: str, ask: peers.Ask, host: server.Server) -> float:
    host.play(work.plan(peer))
    gc.collect()
    start = time.perf_counter()
    answer = ask("Go")
    elapsed = time.perf_counter() - start
    requests = host.play([])
    receipts = set(re.findall(rb"receipt-k\d+-ok", requests[-1]))
    offered = set(re.findall(rb'"name": ?"(tool\d+)"', requests[0]))
    did = (answer, len(requests), len(receipts), len(offered))
    assert did == (work.answer, work.rounds, (work.rounds - 1) * work.calls, work.tools), (
        peer,
        did,
    )
    return 1000 * elapsed / (work.rounds if work.per_round else 1)


def row(work: Work, names: list[str], host: server.Server) -> str:
    asks = {name: prepared(work, name, host.url) for name in names}
    times: dict[str, list[float]] = {name: [] for name in names}
    order = random.Random(0)
    for _ in tqdm(range(1 + work.runs), work.title, leave=False, disable=None):
        for name in order.sample(names, len(names)):
            times[name].append(milliseconds(work, name, asks[name], host))
        gc.freeze()  # so that no peer pays for collecting the others' imports
    quartiles = {name: statistics.quantiles(times[name][1:]) for name in names}  # less the warm-up
    cells = [f"{mid:.4g} ±{(high - low) / 2:.3g}" for low, mid, high in quartiles.values()]
    best = min(quartiles[peer.__name__][1] for peer in peers.FRAMEWORKS if peer.__name__ in names)
    return f"| {work.title} | {' | '.join(cells)} | {best / quartiles['fcteach'][1]:.2f} |"


if __name__ == "__main__":
    names = sys.argv[1:] or list(peers.PEERS)
    print(f"Python {platform.python_version()}, openai {version('openai')}, {platform.machine()}")
    print("Median ms ± half the interquartile range. Ratio: the fastest framework over fcteach.\n")
    print(f"| Work | {' | '.join(names)} | Ratio |\n|---|{'--:|' * (len(names) + 1)}")
    with server.running() as host:
        for work in WORKS:
            print(row(work, names, host), flush=True)
