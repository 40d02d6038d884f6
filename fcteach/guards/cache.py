"""Reuse a read-only result for `cache_ttl` seconds, within one conversation.

Any write clears the cache, and a failure or a fallback's answer is never kept. Lesson 6.
"""

import json
import time
from copy import deepcopy
from typing import Any

from fcteach.guards.at_most_once import fingerprints
from fcteach.guards.base import Proceed, ToolRequest, tool_guard
from fcteach.i18n import say
from fcteach.tools.values import comparable


@tool_guard
def cache(request: ToolRequest, proceed: Proceed) -> Any:
    tool, memory = request.tool, request.agent.memory
    if tool and not tool.read_only:
        try:
            return proceed(request)
        finally:
            memory["cache"] = {}
    if not tool or not tool.cache_ttl:
        return proceed(request)
    kept = memory.setdefault("cache", {})
    values = json.dumps(comparable(request.arguments), sort_keys=True)  # with any that you added
    key = (tool, request.agent.user, fingerprints(tool, request.call)[-1], values)
    made, value = kept.get(key, (-float("inf"), None))
    if (age := time.time() - made) < tool.cache_ttl:
        request.note("cache", say("From the cache, {age:.0f} s old.", age=age))
        return _copy(value)
    notes_before = len(request.call.notes)
    value = proceed(request)
    if len(request.call.notes) == notes_before:  # else `fallback` or `shape` had to step in
        kept[key] = (time.time(), _copy(value))
    return value


def _copy(value: Any) -> Any:
    """So that whoever changes the value they were given does not change the cache."""
    try:
        return deepcopy(value)
    except Exception:
        return value
