"""What the guards stand around: one request to the model, and one run of a tool.

Nothing is retried, checked or caught here. Lesson 1's loop is little more.
"""

import inspect
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from fcteach import pairing
from fcteach.guards.base import ModelRequest, ToolRequest
from fcteach.models.errors import ModelError
from fcteach.models.reply import Reply
from fcteach.models.stream import Draft
from fcteach.threads import awaited
from fcteach.tools.context import Context

MOST_ITEMS = 100_000


def ask_model(request: ModelRequest) -> Reply:
    agent, round, messages = request.agent, request.round, request.messages
    llm = agent.llm
    has_moved = agent.trace.origins - {llm.origin}  # it is sent replies that it did not write
    if llm.provider.name and llm.api == "chat" and (llm.provider.picky or has_moved):
        # The trace meets the common rules, but the user's model guard may have broken them.
        is_edited = any(guard.kind == "model" for guard in agent.guards.own)
        messages = (pairing.repair if is_edited else pairing.adapted)(messages, llm.provider.name)
    if agent.stream:
        round.draft = Draft(_on_text(agent.stream))
    turn = agent.trace.turns[-1]
    turn.filtered = False
    try:
        return llm.reply(
            messages, request.tools, request.settings, round.draft, agent.trace.changed
        )
    except ModelError as error:
        if error.kind == "filtered":  # but a model that forgets a write would make it again
            turn.filtered = not any(c.wrote for earlier in turn.rounds for c in earlier.calls)
        raise
    finally:
        round.draft = None


def _on_text(stream: Any) -> Callable[[str], object] | None:
    if inspect.iscoroutinefunction(stream):
        return lambda piece: awaited(stream(piece))
    return stream if callable(stream) else None


def call_tool(request: ToolRequest) -> Any:
    agent, tool = request.agent, request.tool
    if tool is None:
        raise LookupError("There is no such tool.")
    value = tool.invoke(request.arguments, Context(agent.user, agent.state), request.function)
    value = awaited(value, request.deadline)
    if isinstance(value, Iterator):  # a generator or a cursor does its work only when it is read
        value = list(islice(value, MOST_ITEMS + 1))
        if len(value) > MOST_ITEMS:
            value[-1] = "[... more items follow ...]"
    return value
