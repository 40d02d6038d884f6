"""Stop waiting for a tool at its deadline.

The tool itself cannot be stopped, so its outcome is unknown. Lesson 6.
"""

import time
from dataclasses import replace
from typing import Any

from fcteach.guards.base import Proceed, ToolRequest, tool_guard
from fcteach.i18n import say
from fcteach.threads import TimedOut, in_background, wait_for


@tool_guard
def timeout(request: ToolRequest, proceed: Proceed) -> Any:
    seconds = request.tool.timeout_for(request.agent.state) if request.tool else None
    if seconds is None:
        return proceed(request)
    deadline = time.monotonic() + seconds
    try:
        return wait_for(in_background(proceed, replace(request, deadline=deadline)), deadline)
    except TimedOut:
        request.note("timeout", say("No result after {seconds:g} s.", seconds=seconds))
        raise
