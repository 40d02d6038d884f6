"""Pause for a person's decision: on a tool with `confirm`, and on a write that may be a repeat.

The run returns rather than waits, because a cell that waits for a click never gets it. Lesson 7.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from fcteach.guards.at_most_once import fingerprints, is_in_doubt, refuse_after_doubt
from fcteach.guards.base import Paused, Proceed, ToolRequest, tool_guard
from fcteach.guards.permissions import may_call
from fcteach.guards.yours import what_changed
from fcteach.i18n import say
from fcteach.tools.results import Result
from fcteach.tools.tool import Tool
from fcteach.trace import Call, Trace

if TYPE_CHECKING:
    from fcteach.agent import Agent


@tool_guard
def approval(request: ToolRequest, proceed: Proceed) -> Any:
    call, tool = request.call, request.tool
    if call.denied is not None:
        request.note("approval", say("Denied."))
        return not_run(call)
    if call.approved:
        request.note("approval", say("Approved."))
    elif tool and (why := _why_ask(request.agent.trace, call, tool)):
        refuse_after_doubt(request)  # nobody is asked about a write that cannot run
        call.asked = why
        raise Paused(why)
    return proceed(request)


def not_run(call: Call) -> Result:
    """The result of a call that was denied, or that was left open when the user asked anew."""
    if call.denied is None:
        return Result.error("refused", "Not run: the user moved on.")
    reason = f" Reason: {call.denied}" if call.denied else ""
    return Result.error("denied", f"The user denied this call.{reason}", "give_up")


def awaits_decision(agent: Agent, call: Call) -> bool:
    """Whether the guard will pause at this call when the batch gets to it."""
    tool = agent.toolbox.find(call.name)
    if call.approved or call.denied is not None or call.started or call.arguments is None:
        return False
    if not tool or not may_call(agent, tool):
        return False
    if not (tool.confirm or _why_ask(agent.trace, call, tool)):
        return False
    try:
        tool.parse(call.arguments)
    except Exception:  # the call will be refused before anyone is asked
        return False
    return True


def ask_about_shared_writes(fork: Agent, open_calls: list[Call]) -> None:
    """A write that is open in a fork is open in its original too, and both could run it."""
    for call in open_calls:
        if (tool := fork.toolbox.find(call.name)) and not tool.read_only and not call.asked:
            call.asked = say("{name} is also waiting to run in the original.", name=call.name)


def _why_ask(trace: Trace, call: Call, tool: Tool) -> str | None:
    why = None if tool.read_only else _why_a_repeat(trace, call, fingerprints(tool, call))
    if not why and tool.confirm:
        why = say("{name} needs approval.", name=tool.name)
    if why and call.changed:
        why += " " + what_changed(call)
    return why or call.asked


def _why_a_repeat(trace: Trace, call: Call, marks: list[str]) -> str | None:
    def is_same(other: Call) -> bool:
        return bool(other.wrote) and (other.wrote in marks or other.gist == call.gist)

    name = call.name
    if any(is_in_doubt(other) and is_same(other) for other in trace.unsettled):
        return say("{name} was called like this before, with an unknown outcome.", name=name)
    earlier_rounds = trace.turns[-1].rounds[:-1] if call.round else []
    if any(is_same(other) for round in earlier_rounds for other in round.calls):
        return say(
            "{name} already ran with these arguments for this question. If it is safe to "
            "repeat, mark it with @fc.tool(read_only=True).",
            name=name,
        )
    if any(mark in written for written in trace.inherited for mark in marks):
        return say("{name} already ran with these arguments before the fork.", name=name)
    return None
