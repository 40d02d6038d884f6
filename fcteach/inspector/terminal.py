"""A round as plain text, for a script or a terminal.

It holds no durations, so a notebook's stored output can be compared. Lesson 2 explains the rows.
"""

from fcteach.i18n import say
from fcteach.inspector.rows import Row
from fcteach.inspector.scene import MOST_PROBLEMS, Scene, model_name, outcome, with_gaps
from fcteach.text import visible


def round_text(scene: Scene) -> str:
    step = scene.step
    lines = [one_line(" · ".join(filter(None, [scene.title, model_name(step.model)])))]
    lines += [one_line(f"{who}: {text}") for who, text in scene.notes]
    lines += [one_line(f"✗ {step.error}")] if step.error else []
    lines += [visible(f"✗ {problem!r}") for problem in scene.problems[:MOST_PROBLEMS]]
    lines += [f"{say('Request')} · {scene.sent_facts}", *map(row_text, with_gaps(scene.sent))]
    if scene.has_reply:
        lines += [f"{say('Reply')} · {scene.reply_facts}".rstrip(" ·"), *map(row_text, scene.reply)]
    if scene.results:
        lines += [say("Results"), *map(row_text, scene.results)]
    return "\n".join(lines)


def row_text(row: Row | str) -> str:
    if isinstance(row, str):
        return f"      {row}"
    state = outcome(row.record) if row.record else ""
    # Only the guards' names, since what they say can hold a duration.
    guards = [f"({guard})" for guard, _ in row.record.notes] if row.record else []
    facts = [row.label, row.id and f"[{row.id}]", state, *(f"✗ {rule}" for rule in row.broken)]
    text = row.text if row.name is None else f"{row.name}({row.text})"
    start = f"{'+' if row.mark else ' '}{'' if row.index is None else row.index:>4} "
    return start + one_line(" ".join(filter(None, [f"{row.role:<9}", *facts, *guards, text])))


def one_line(text: str) -> str:
    return visible(text, 300).replace("\n", " ⏎ ")
