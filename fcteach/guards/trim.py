"""Fit the request into the context, by tokens, without ever parting a call from its result.

The oldest questions go first. Then the current question's results are shortened in place.
Only the request changes: the trace keeps everything. Lesson 8.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from fcteach.guards.base import ModelRequest, Proceed, model_guard
from fcteach.i18n import say
from fcteach.models.errors import ModelError
from fcteach.models.reply import Message
from fcteach.text import estimate_tokens, shortened

if TYPE_CHECKING:
    from fcteach.agent import Agent

SHORT_RESULT, SHORTEST_RESULT = 512, 64  # characters
SMALLEST_MESSAGE = 8  # tokens
RESERVE = 500  # tokens of the context, for the reply and for the server's own prompt about tools


@model_guard
def trim(request: ModelRequest, proceed: Proceed) -> Any:
    agent, llm = request.agent, request.agent.llm
    limit, for_tools = context_limit(agent), _size_of_tools(request)
    overflow, refused_size = None, None
    while True:
        messages, size = _fitted(request.messages, limit - for_tools, refused=bool(overflow))
        if overflow and size == refused_size:
            raise overflow
        # Our estimate can be a third too high, so only a clear excess is refused.
        if llm.provider.cuts_silently and (size + for_tools) * 0.75 > limit:
            raise ModelError(
                f"The request needs about {size + for_tools:,} tokens, and the server would cut it "
                f"to {limit:,} unnoticed. If its context is larger, set max_context_tokens.",
                "overflow",
            )
        if messages is not request.messages:
            dropped = len(request.messages) - len(messages)
            note = say(
                "Trimmed to fit {limit:,} tokens; {n} messages left out.", limit=limit, n=dropped
            )
            request.note("trim", note)
        try:
            reply = proceed(replace(request, messages=messages))
        except ModelError as error:
            if error.kind != "overflow":
                raise
            overflow, refused_size, limit = error, size, for_tools + size // 2
        else:
            if overflow:  # later requests start below the size that was refused
                learned = agent.memory.setdefault("trim", {})
                learned[llm] = for_tools + (refused_size or 0) * 3 // 4
            return reply


def context_limit(agent: Agent) -> int:
    limit = agent.max_context_tokens or agent.llm.context_tokens - RESERVE
    learned: int = agent.memory.get("trim", {}).get(agent.llm, limit)
    return min(limit, learned)


def _size_of_tools(request: ModelRequest) -> int:
    """They seldom change, and comparing is far quicker than measuring."""
    tools, size = request.agent.memory.get("tools_measured", (None, 0))
    if tools != request.tools:
        size = estimate_tokens(request.tools)
        request.agent.memory["tools_measured"] = request.tools, size
    return int(size)


def _fitted(messages: list[Message], room: int, refused: bool) -> tuple[list[Message], int]:
    """The messages to send, and their size."""
    could_fit = len(messages) * SMALLEST_MESSAGE <= room  # saves measuring a very long history
    if could_fit and (size := estimate_tokens(messages)) <= room:
        return messages, size
    recent = _without_old_questions(messages, room)
    fitted = _with_shorter_results(recent, room)
    if (size := estimate_tokens(fitted)) <= room or refused:
        return fitted, size
    # No cut is enough, so the results are not what fills the context, and short ones stay whole.
    fitted = _with_shorter_results(recent, room, SHORT_RESULT)
    return fitted, estimate_tokens(fitted)


def _without_old_questions(messages: list[Message], room: int) -> list[Message]:
    system = list(takewhile(lambda message: message["role"] != "user", messages))
    questions = (i for i in reversed(range(len(messages))) if messages[i]["role"] == "user")
    start = next(questions, len(messages))
    room -= estimate_tokens(system + messages[start:])
    for count, earlier in enumerate(questions):
        size = estimate_tokens(messages[earlier:start]) + 1
        if size > room and count == 0:  # a follow-up needs the question before it, if only in brief
            brief = _with_shorter_results(messages[earlier:start], room - 1)
            return system + (brief if estimate_tokens(brief) < room else []) + messages[start:]
        if size > room:
            break
        room, start = room - size, earlier
    return system + messages[start:]


def _with_shorter_results(
    messages: list[Message], room: int, shortest: int = SHORTEST_RESULT
) -> list[Message]:
    longest = max(len(m["content"]) if m["role"] == "tool" else 0 for m in messages)
    limit = 2 ** longest.bit_length()  # a power of two, so that the next request cuts alike
    fitted = messages
    while estimate_tokens(fitted) > room and limit > shortest:
        limit //= 2
        fitted = [
            m | {"content": shortened(m["content"], limit)} if m["role"] == "tool" else m
            for m in messages
        ]
    return fitted
