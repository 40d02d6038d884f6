"""Let a tool's `shape` turn its raw result into what the model reads.

Errors are not shaped, and length is left to `shorten`. Lesson 8.
"""

from typing import Any

from fcteach.guards.base import Proceed, ToolRequest, tool_guard
from fcteach.guards.explain_errors import traceback_of
from fcteach.i18n import say
from fcteach.threads import awaited
from fcteach.tools.results import Result


@tool_guard
def shape(request: ToolRequest, proceed: Proceed) -> Any:
    value = proceed(request)
    if not request.tool or not request.tool.shape:
        return value
    try:
        return awaited(request.tool.shape(value))
    except Exception as error:
        # Not the raw result, which `shape` may be there to hide; and no error, since the tool ran.
        request.note("shape", say("shape= failed, so the model was not shown the result."))
        text = "The call succeeded, but its result cannot be shown."
        return Result(text, whole=Result.of(value).text, traceback=traceback_of(error), value=value)
