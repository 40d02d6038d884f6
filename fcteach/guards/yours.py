"""What stands on either side of your own guards, so that a slip in one stays small.

They are added only if you have guards of that kind, and cannot be removed. Lesson 6 writes a guard.
"""

import json
from copy import deepcopy
from dataclasses import replace
from typing import Any

from fcteach.guards.base import Guard, ModelRequest, Proceed, ToolRequest, model_guard, tool_guard
from fcteach.i18n import say
from fcteach.keys import MASK, SECRET_NAME
from fcteach.text import as_json, copied, sendable
from fcteach.tools.values import comparable
from fcteach.trace import Call, Note


def surrounded(own: list[Guard]) -> list[Guard]:
    kinds = {guard.kind for guard in own}
    return [guard for guard in (_own_copy, _before, *own, _after) if guard.kind in kinds]


@model_guard
def _own_copy(request: ModelRequest, proceed: Proceed) -> Any:
    """You may edit the request in place, without changing the trace or the toolbox."""
    messages, tools = copied([request.messages, request.tools])
    settings = deepcopy(request.settings)
    return proceed(replace(request, messages=messages, tools=tools, settings=settings))


@tool_guard
def _before(request: ToolRequest, proceed: Proceed) -> Any:
    request.call.changed = None
    value = proceed(replace(request, proposed=_named(request)))
    if value is None and request.call.changed is None:
        raise TypeError("A tool guard returned None. Return proceed(request), or a result.")
    return value


@tool_guard
def _after(request: ToolRequest, proceed: Proceed) -> Any:
    """What is approved, logged and checked for a repeat must be what really runs."""
    call = request.call
    call.changed = {
        name: MASK if SECRET_NAME.search(name) else _as_data(request.arguments[name])
        for name, value in _named(request).items()
        if value != request.proposed.get(name)
    }
    # A resumed call passes here again, and has its note already.
    if call.changed and Note("guard", text := what_changed(call)) not in call.notes:
        request.note("guard", text)
    return proceed(request)


def what_changed(call: Call) -> str:
    return say("Your guard set {values}.", values=as_json(call.changed))


def _as_data(value: object) -> Any:
    return json.loads(sendable(as_json(value)))


def _named(request: ToolRequest) -> dict[str, Any]:
    """The arguments that the model knows of. Any other that you add may be a secret."""
    known = request.tool.parameters["properties"] if request.tool else {}
    return comparable({k: value for k, value in (request.arguments or {}).items() if k in known})
