"""Record a call as started before it runs, so that no write ever runs twice by accident.

A model that asks for the same write again is `approval`'s business. Lesson 5 pays twice without it.
"""

import hashlib
import json
import threading
from contextlib import suppress
from typing import Any

from fcteach.guards.base import Proceed, ToolRequest, tool_guard
from fcteach.i18n import say
from fcteach.tools.errors import ToolError
from fcteach.tools.tool import Tool
from fcteach.tools.values import comparable
from fcteach.trace import Call

_starting = threading.Lock()


@tool_guard
def at_most_once(request: ToolRequest, proceed: Proceed) -> Any:
    call, tool = request.call, request.tool
    if tool is None or tool.read_only:
        call.started = True
        return proceed(request)
    refuse_after_doubt(request)
    trace, marks = request.agent.trace, fingerprints(tool, call)
    with _starting:
        if call.wrote or call.result:
            raise RuntimeError(f"{call.name} has already started, and a write never runs twice.")
        first_time = set(marks) - trace.written
        trace.written.update(marks)
        trace.unsettled = [*(c for c in trace.unsettled if not c.result or is_in_doubt(c)), call]
        call.started, call.wrote = True, marks[-1]
    try:
        return proceed(request)
    except ToolError as error:
        if error.changed_nothing:
            call.wrote = None
            trace.written.difference_update(first_time)
        raise


def refuse_after_doubt(request: ToolRequest) -> None:
    if request.tool and not request.tool.read_only and any(map(is_in_doubt, request.batch)):
        request.note("at_most_once", say("Not run, because an earlier write may not be done."))
        raise ToolError("Not run: the outcome of an earlier write is unknown.", "ask_user")


def is_in_doubt(call: Call) -> bool:
    """Whether it is a write that may or may not have happened."""
    return bool(call.wrote and call.result and call.result.outcome == "unknown")


def fingerprints(tool: Tool, call: Call) -> list[str]:
    """Of the write as it was proposed and then, if a guard changed it, as it really runs."""
    proposed = call.arguments or {}
    forms = [proposed, proposed | call.changed] if call.changed else [proposed]
    return [_fingerprint(tool, arguments) for arguments in forms]


def _fingerprint(tool: Tool, arguments: dict[str, Any]) -> str:
    """The same for the same write, whatever the order of keys, with or without defaults."""
    with suppress(Exception):
        # A default that is made anew for each call, such as an id, must not hide a repeat.
        if (values := tool.parse(arguments)) == tool.parse(arguments):
            arguments = values
    text = json.dumps([tool.name, comparable(arguments)], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
