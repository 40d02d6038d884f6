"""A run as two pictures: when each call ran (lesson 4), and what the tokens went on (lesson 8).

The labels are ASCII, because matplotlib's own font has no Chinese.
"""

from functools import cache
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.ticker import MaxNLocator

from fcteach.inspector.rows import tokens_in
from fcteach.inspector.steps import Step
from fcteach.text import visible
from fcteach.trace import Call

COLOURS = {"model": "#9aa3b2", "tool": "#3b7dd8", "failed": "#d1495b", "your code": "#3b7dd8"}
PARTS = {
    "tool schemas": "#9aa3b2",
    "system": "#8d6bc8",
    "user": "#2a9d8f",
    "assistant": "#e9a23b",
    "tool results": "#3b7dd8",
    "reply": "#f3d19c",
}
MOST_LABELS = 40


def timeline(steps: list[Step], direct: list[Call]) -> None:
    bars: list[tuple[float, float, str, str]] = []  # start, seconds, label, kind
    for number, step in enumerate(steps, 1):
        if step.at is not None and step.seconds is not None:
            kind = "failed" if step.error else "model"
            bars.append((step.at, step.seconds, f"request {number}", kind))
            end, following = step.at + step.seconds, steps[number : number + 1]
            unseen = step.reply and "tool_calls" in step.reply and not step.calls
            if unseen and following and following[0].at:  # a loop of your own ran them in between
                bars.append((end, following[0].at - end, "calls", "your code"))
        bars += _call_bars(step.calls)
    if others := _call_bars(direct):
        bars = sorted(bars + others)
    if not bars:
        raise ValueError("There are no times to plot. Inspect an agent or an llm that has run.")
    starts, lengths, labels, kinds = map(np.array, zip(*bars, strict=True))
    axes = _axes(1.2 + 0.28 * min(len(bars), MOST_LABELS), "Timeline", steps)
    for kind in dict.fromkeys(kinds):
        [rows] = np.nonzero(kinds == kind)
        left, colour = starts[rows] - starts.min(), COLOURS[kind]
        look = {"color": colour, "edgecolor": colour, "hatch": "//" if kind == "failed" else None}
        axes.barh(rows, lengths[rows], 0.6, left, label=kind, **look)
    every = -(-len(bars) // MOST_LABELS)
    axes.set_yticks(range(0, len(bars), every), labels[::every], parse_math=False)
    axes.invert_yaxis()
    axes.set_xlabel("seconds")
    _show(axes)


def _call_bars(calls: list[Call]) -> list[tuple[float, float, str, str]]:
    bars = []
    for call in calls:
        if (result := call.result) and result.at:
            values = ", ".join(map(str, (call.arguments or {}).values()))
            label = f"{call.name}({values})" if values.isascii() else call.name
            bars.append(
                (result.at, result.seconds, _ascii(label), "tool" if result.ok else "failed")
            )
    return bars


def tokens(steps: list[Step]) -> None:
    if not steps:
        raise ValueError("There are no rounds to plot. Ask a question first.")
    known = {id(it): it for step in steps for it in (*step.sent, *(step.tools or ()))}
    size = cache(lambda key: tokens_in(known[key]))
    names = {"system": "system", "developer": "system", "user": "user", "tool": "tool results"}
    counts = {part: np.zeros(len(steps)) for part in PARTS}
    for at, step in enumerate(steps):
        counts["tool schemas"][at] = sum(size(id(tool)) for tool in step.tools or ())
        counts["reply"][at] = tokens_in(step.reply) if step.reply else 0
        for message in step.sent:
            role = str(step.as_chat(message).get("role"))
            counts[names.get(role, "assistant")][at] += size(id(message))
    axes = _axes(3.2, "Tokens per round, estimated by part", steps)
    rounds, bottom = np.arange(1, len(steps) + 1), np.zeros(len(steps))
    for part, heights in counts.items():
        if heights.any():
            axes.bar(rounds, heights, 0.7, bottom, label=part, color=PARTS[part])
            bottom = bottom + heights
    if reported := [(n, sum(s.usage.values())) for n, s in enumerate(steps, 1) if s.usage]:
        axes.plot(*zip(*reported, strict=True), "kD", markersize=4, label="reported total")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="round", ylabel="tokens", xlim=(0.4, len(steps) + 0.6))
    _show(axes)


def _axes(height: float, title: str, steps: list[Step]) -> Any:
    _, axes = plt.subplots(figsize=(7.5, height), layout="constrained")
    model = steps[-1].model if steps else ""
    title += f": {_ascii(model, 60)}" if model else ""
    axes.set_title(title, loc="left", fontsize=10, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _ascii(text: str, limit: int = 36) -> str:
    text = " ".join(visible(text).split()).encode("ascii", "replace").decode()
    return text if len(text) <= limit else text[: limit - 3] + "..."


def _show(axes: Any) -> None:
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, reverse=True)
    plt.show()
