"""A client's recorded bytes as conversations, each request parsed once.

Nothing on the wire names a conversation, so a request joins the one that it continues.
Lesson 1 sees its hand-written loop this way.
"""

import json
import threading
from dataclasses import replace
from itertools import islice
from typing import Any
from weakref import WeakKeyDictionary

import httpx2

from fcteach.attempts import applied, difference
from fcteach.inspector.rows import gist
from fcteach.inspector.steps import Step, tools_of
from fcteach.models import chat, responses
from fcteach.models.errors import ModelError, Refusal
from fcteach.models.llm import LLM
from fcteach.models.stream import Draft, events
from fcteach.models.wire import MOST_TIPS, Exchange
from fcteach.pairing.reading import read_messages
from fcteach.text import visible

MOST_OPEN = 200  # a conversation is not continued once this many others have spoken since

# Each exchange's step and conversation number. An entry goes when the log drops its exchange.
_read: WeakKeyDictionary[Exchange, tuple[Step, int]] = WeakKeyDictionary()
_reading = threading.Lock()


def conversations(llm: LLM) -> dict[int, list[Step]]:
    """By number, with the one that spoke last at the end."""
    found: dict[int, list[Step]] = {}
    bodies: dict[Exchange, bytes] = {}
    highest = 0
    with _reading:
        for exchange in tuple(llm.wire.exchanges):
            if exchange not in _read:
                step = _request(exchange, bodies)
                _read[exchange] = step, _continued(step, found) or highest + 1
            step, number = _read[exchange]
            if step.seconds is None:
                _add_answer(step, exchange, llm)
            highest = max(highest, number)
            steps = found[number] = found.pop(number, [])
            if steps and _is_retry(step, steps[-1]):
                failed = steps.pop()
                step = replace(step, failures=[*failed.failures, str(failed.error)])
            steps.append(step)
    return found


def _request(exchange: Exchange, bodies: dict[Exchange, bytes]) -> Step:
    base, splice = exchange.base, exchange.splice
    before = _read[base][0] if base and base in _read else Step([], 0)
    only_grew = base and splice.start + splice.end == base.length
    if only_grew and before.length and (added := _added(splice.new)):
        history = before.history if len(before.history) == before.length else before.sent
        history += added
        return Step(history, len(history), before.tools, before.settings, before.key)
    bodies[exchange] = exchange.body(bodies)
    if len(bodies) > MOST_TIPS:
        del bodies[next(iter(bodies))]
    try:
        body = json.loads(bodies[exchange])
        key, sent = "input" if "input" in body else "messages", read_messages(body)
    except (ValueError, TypeError, RecursionError):
        return Step([{"content": bodies[exchange].decode(errors="replace")}], 1)
    sent = applied(before.sent, difference(before.sent, sent))  # keep one copy of each message
    tools = before.tools if tools_of(body) == before.tools else tools_of(body)
    settings = {name: value for name, value in body.items() if name not in (key, "tools")}
    return Step(sent, len(sent), tools, settings, key)


def _added(new: bytes) -> list[Any]:
    """The messages in bytes that were put at the end of a list, if that is what they are."""
    try:
        added = json.loads(b"[0%b]" % new)[1:]
    except (ValueError, RecursionError):
        return []
    marks = {"role", "call_id", "summary"}  # of a message, a call or its output, and reasoning
    return added if all(isinstance(it, dict) and it.keys() & marks for it in added) else []


def _add_answer(step: Step, exchange: Exchange, llm: LLM) -> None:
    seconds, status, draft = exchange.seconds, exchange.status, Draft()
    api = responses if step.key == "input" else chat
    model = step.settings.get("model")
    own = llm.server or model == llm.settings["model"]
    step.at, step.model = exchange.at, llm.label if own else str(model)
    if status is None:
        step.seconds, step.error = seconds, None if seconds is None else "No answer came."
        return
    try:
        content = b"".join(exchange.received)
        answer = httpx2.Response(status, headers=exchange.headers, content=content)
        is_json = "json" in exchange.headers.get("content-type", "")
        if not answer.is_success:
            raise Refusal(answer.json() if is_json else answer.text, status)
        if step.settings.get("stream") and not is_json:
            lines = answer.content if seconds else answer.content.rpartition(b"\n")[0]
            document = api.read_stream(events([lines], lambda: None), draft)
        else:
            document = answer.json()
        reply = api.read_reply(document)
        step.reply, step.usage, error = reply.message, reply.usage, None
    except Refusal as refusal:
        error = refusal.explained(llm.provider).cause
    except ModelError as failure:
        error = failure.cause
    except (ValueError, TypeError, AttributeError, RecursionError, httpx2.DecodingError):
        error = f"The server answered {status}: {visible(content.decode(errors='replace'), 300)}"
    if error and (draft.text or draft.calls):
        step.reply = {"role": "assistant", **draft.message()}
    step.streaming = seconds is None and error is not None
    step.seconds, step.error = seconds, None if step.streaming else error


def _is_retry(step: Step, last: Step) -> bool:
    # Without an error, the same request may be a second conversation that is still on its way.
    return last.error is not None and step.length == last.length and step.sent == last.sent


def _continued(step: Step, found: dict[int, list[Step]]) -> int | None:
    """The conversation whose last request this one extends, or whose last reply it holds."""
    sent = step.sent
    latest = (m for m in map(step.as_chat, reversed(sent)) if m.get("role") == "assistant")
    spoken = next(latest, None)
    best, best_score = None, 0
    for number, steps in islice(reversed(found.items()), MOST_OPEN):
        last = steps[-1]
        if _is_retry(step, last):
            return number
        extends = 0 < last.length < step.length and sent[: last.length] == last.sent
        holds = _holds(sent, spoken, last) if spoken else _answers(step, last)
        score = int(extends) + 2 * int(holds)
        if score > best_score:
            best, best_score = number, score
        if score == 3:
            break
    return best


def _holds(sent: list[Any], spoken: Any, last: Step) -> bool:
    """Even in a trimmed history. Plain text is weak evidence, so its question must be there."""
    if not last.reply or gist(spoken)[-1:] != gist(last.reply)[-1:]:
        return False
    return "tool_calls" in last.reply or (last.length > 0 and last.sent[-1] in sent)


def _answers(step: Step, last: Step) -> bool:
    """For a history that has lost the reply itself, and ends in one of its results."""
    ids = [call["id"] for call in (last.reply or {}).get("tool_calls", ())]
    return step.length > 0 and step.as_chat(step.sent[-1]).get("tool_call_id") in ids
