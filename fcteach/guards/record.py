"""Keep each request in the trace as it goes out, the failed ones too.

Headers, and so keys, are not kept. Lesson 9 removes it, to see what the inspector loses.
"""

import time
from collections import deque
from typing import Any

from fcteach.attempts import Attempt, Request, difference
from fcteach.guards.base import ModelRequest, Proceed, model_guard
from fcteach.models.errors import ModelError
from fcteach.models.reply import Message
from fcteach.trace import Trace


@model_guard
def record(request: ModelRequest, proceed: Proceed) -> Any:
    agent, trace = request.agent, request.agent.trace
    messages, tools = _last_request(trace, agent.memory.get("record"))
    attempt = Attempt(
        request.round.number,
        agent.llm.label,
        dict(request.settings),
        difference(messages, request.messages),
        difference(tools, request.tools),
        at=time.time(),
    )
    trace.attempts.append(attempt)
    agent.memory["record"] = (attempt, request.messages, request.tools)
    trace.changed()
    try:
        return proceed(request)
    except ModelError as error:
        attempt.status, attempt.error = error.status, error.cause
        raise
    finally:
        attempt.seconds = time.time() - attempt.at


def _last_request(trace: Trace, kept: Request | None) -> tuple[list[Message], list[Message]]:
    if not trace.attempts:
        return [], []
    if not kept or kept[0] is not trace.attempts[-1]:  # just loaded, forked or interrupted
        kept = deque(trace.requests(), maxlen=1).pop()
    return kept[1:]
