"""A round as HTML: pure functions, with no kernel and no script.

It has to read in order with the CSS stripped, as on GitHub. Colours and lines come on top. Lesson 1
shows the first.
"""

import json
from collections.abc import Iterable, Sequence

from fcteach import items, pairing
from fcteach.i18n import say
from fcteach.inspector.markup import Html, fold, joined, tag
from fcteach.inspector.rows import Row, step_rows, whole_turns
from fcteach.inspector.scene import MOST_PROBLEMS, Detail, Scene, model_name, outcome, with_gaps
from fcteach.inspector.steps import Step
from fcteach.models.reply import Message
from fcteach.text import as_text, visible

COLOURS = 5
PREVIEW = 400  # characters of a message that show before it is unfolded


def round_html(scene: Scene) -> Html:
    step, detail = scene.step, scene.detail
    lines: list[Row | str] = [heading(say("Request"), scene.sent_facts), *with_gaps(scene.sent)]
    if scene.has_reply:
        lines += [heading(say("Reply"), scene.reply_facts, _duration(step.seconds)), *scene.reply]
    if scene.results:
        lines += [heading(say("Results"), say("they go into the next request")), *scene.results]
    messages = ledger(lines, detail)
    if scene.problems and detail.check_all:
        messages = tag("div", "fc-two", messages, _repaired(scene))
    return joined(
        tag(
            "div",
            "fc-title",
            tag("b", "", scene.title),
            tag("i", "", visible(model_name(step.model), 100)),
        ),
        *(_notice("", who, text) for who, text in scene.notes),
        _notice("fc-bad", "✗", step.error) if step.error else "",
        *map(_problem, scene.problems[:MOST_PROBLEMS]),
        _more_problems(len(scene.problems) - MOST_PROBLEMS),
        messages,
        fold(say("Trimmed or changed since the round before"), ledger(scene.gone, detail)),
        _tools(step.tools or [], detail) if detail.check_all else "",
        _new_json(scene) if detail.raw else "",
    )


def heading(title: str, *facts: str) -> Html:
    about = tag("i", "", " · ".join(filter(None, facts)))
    return tag("div", "fc-part", Html("<hr>"), tag("p", "", tag("b", "", title), about))


def ledger(lines: Sequence[Row | str], detail: Detail) -> Html:
    """A grid with one line to a row, so that a bracket can span from a call to its result."""
    cells, brackets = [], []
    places = {line: place for place, line in enumerate(lines, 1) if isinstance(line, Row)}
    for before, line in zip([None, *lines], lines, strict=False):
        if not isinstance(line, Row):
            cells.append(line if isinstance(line, Html) else tag("div", "fc-gap", line))
            continue
        goes_on = isinstance(before, Row) and line.name is not None and before.index == line.index
        cells.append(_row(line, detail, first=not goes_on))
        if line.call in places and line.call and not line.broken:
            span = f"grid-row:{places[line.call]}/{places[line]}"
            brackets.append(Html(f'<u class="{_colour(line)}" style="{span}"></u>'))
    return tag("div", "fc-list", *cells, *brackets)


def _row(row: Row, detail: Detail, first: bool) -> Html:
    index = tag("i", "", "" if row.index is None else str(row.index))
    who = tag("span", "fc-who", index, tag("b", "", visible(row.role, 60)))
    start = [who, tag("em", "", row.mark)] if first else []
    facts = [tag("kbd", _colour(row), row.label), tag("code", "fc-id", visible(row.id or "", 100))]
    facts += [tag("strong", "fc-flag", f"✗ {rule}") for rule in row.broken]
    extras = []
    if call := row.record:
        failed = call.result and not call.result.ok
        facts.append(tag("strong", "fc-flag" if failed else "fc-state", outcome(call)))
        extras = [tag("div", "fc-note", tag("b", "", g), text) for g, text in call.notes]
        if call.result and call.result.at:
            facts.append(tag("i", "", _duration(call.result.seconds)))
        if call.result and (row.mark or row.index is None) and not detail.brief:
            whole, traceback = call.result.whole or "", call.result.traceback or ""
            extras.append(fold(say("Before it was shortened"), _block(whole, detail)))
            extras.append(
                fold(say("Traceback (the model never sees it)"), _block(traceback, detail))
            )
    text = row.text if row.name is None else f"{row.name}({row.text})"
    # Text with a $ goes in <code>, which MathJax skips even where our classes are stripped.
    kind = "code" if row.id is not None or "$" in text else "span"
    body = tag(kind, "fc-text" if row.id is None else "fc-code", visible(text, PREVIEW))
    if kind == "span":
        body = Html(body.replace("\n", "<br>\n"))  # for where there is no CSS to keep the lines
    if len(text) > PREVIEW:
        extras.insert(0, fold(say("Show all"), _block(text, detail)))
    return tag(
        "div",
        "fc-row" + " fc-new" * bool(row.mark) + " fc-broken" * bool(row.broken),
        tag("p", "", *start, tag("span", "fc-facts", *facts), Html("<br>" * any(facts)), body),
        *extras,
    )


def _colour(row: Row) -> str:
    return "fc-pair" + (f" fc-{(row.number - 1) % COLOURS}" if row.number else "")


def _duration(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds * 1000:,.0f} ms"


def _block(text: str, detail: Detail) -> Html:
    return tag("pre", "", visible(text, detail.characters))


def _notice(kind: str, label: str, text: str, *more: str) -> Html:
    return tag("blockquote", kind, tag("b", "", label), _verbatim(text), *more)


def _verbatim(text: str) -> Html:
    return tag("code" if "$" in text else "span", "", visible(text, 2000))


def _problem(problem: pairing.Problem) -> Html:
    server, fix = say("Server: {text}", text=problem.server), say("Fix: {text}", text=problem.fix)
    more = (tag("div", "", _verbatim(line)) for line in (server, fix))
    return _notice("fc-bad", f"✗ {problem.rule}", problem.message, *more)


def _more_problems(count: int) -> Html:
    if count <= 0:
        return Html()
    return tag("div", "fc-gap", say("… and {n} more. fc.check lists them all.", n=count))


def _repaired(scene: Scene) -> Html:
    sent = scene.step.sent
    mended = pairing.repair(scene.step.body(sent), scene.provider)
    step = Step(mended, len(mended), key=scene.step.key)
    originals = set(map(as_text, sent))
    changed = {index for index, message in enumerate(mended) if as_text(message) not in originals}
    near = [index + n for index in scene.shown for n in (0, len(mended) - len(sent))]
    rows, _, _ = step_rows(step, whole_turns(step, [*near, *sorted(changed)[:MOST_PROBLEMS]]))
    for row in rows:
        row.mark = say("changed") if row.index in changed else ""
    lines = [heading(say("Repaired"), "fc.repair(messages)"), *with_gaps(rows)]
    return ledger(lines, scene.detail)


def _tools(tools: list[Message], detail: Detail) -> Html:
    lines = []
    for tool in items.to_chat_tools(tools):
        function = tool["function"] if isinstance(tool.get("function"), dict) else tool
        name = as_text(function.get("name") or function.get("type"))
        match function:
            case {"parameters": {"properties": dict(properties)}}:
                name += f"({', '.join(map(str, properties))})"
        lines.append(tag("code", "", visible(name, 200)))
        if not detail.brief:
            about = _verbatim(visible(as_text(function.get("description") or ""), 200))
            lines[-1] = tag("div", "fc-tool", lines[-1], about)
    return fold(say("Tools offered"), *lines)


def json_html(value: object, limit: int | None = None) -> Html:
    text = json.dumps(value, indent=2, ensure_ascii=False, default=repr, skipkeys=True)
    return tag("pre", "", visible(text, limit))


def _new_json(scene: Scene) -> Html:
    step = scene.step
    new: Iterable[Message] = (step.history[index] for index in scene.new)
    return fold(say("Raw JSON of the new messages"), json_html(step.body(list(new))))
