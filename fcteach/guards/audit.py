"""The call log: who called which tool, when, with what, and how it ended.

The guard writes to `logging`; `agent.audit` reads the same from the trace. Lessons 6 and 7.
"""

import logging
import time
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from fcteach.guards.base import Paused, Proceed, ToolRequest, tool_guard
from fcteach.keys import masked
from fcteach.storage import FilePath
from fcteach.text import as_json
from fcteach.tools.results import Result
from fcteach.trace import Call, Trace

log = logging.getLogger("fcteach.calls")


@tool_guard
def audit(request: ToolRequest, proceed: Proceed) -> Any:
    if not log.isEnabledFor(logging.INFO):
        return proceed(request)
    at, result = time.time(), Result("", "unknown")
    try:
        result = Result.of(proceed(request))
        return result
    except Paused:
        result = Result("", "waiting")
        raise
    finally:
        log.info(
            "%s", _line(_entry(request.call, replace(result, at=at, seconds=time.time() - at)))
        )


class AuditLog(list[dict[str, Any]]):
    @classmethod
    def of(cls, trace: Trace) -> "AuditLog":
        waiting = Result("", "waiting")
        return cls(_entry(call, call.result or waiting) for call in trace.calls + trace.direct)

    def write(self, path: FilePath) -> None:
        """Add the entries that are not there yet to a JSON Lines file. Nothing is overwritten."""
        with open(path, "a+", encoding="utf-8") as file:
            file.seek(0)
            written = set(file)
            file.writelines(line for e in self if (line := _line(e) + "\n") not in written)


def _entry(call: Call, result: Result) -> dict[str, Any]:
    arguments = call.arguments
    return {
        "time": result.at and datetime.fromtimestamp(result.at, UTC).isoformat(),
        "user": call.user,
        "round": call.round,
        "id": call.id,
        "tool": call.name,
        "arguments": call.raw if arguments is None else arguments,
        **({"changed": call.changed} if call.changed else {}),
        "approved": call.approved,
        "outcome": result.outcome,
        "error": None if result.ok else result.text,
        "seconds": round(result.seconds, 4),
    }


def _line(entry: dict[str, Any]) -> str:
    """As JSON, so that a line break in an argument cannot forge an entry."""
    line_breaks = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
    return masked(as_json(entry).translate(line_breaks))
