"""Taking a reply into the conversation, so that nothing malformed gets into the history.

One bad id, name or argument string there would break every later request. The calls keep what
the model really wrote, and the guards tell it what was wrong. Lesson 5 stages these mistakes.
"""

import re
from dataclasses import replace

from fcteach import pairing
from fcteach.guards.base import ModelRequest
from fcteach.i18n import say
from fcteach.models.reply import Message, Reply
from fcteach.text import shortened
from fcteach.tools.results import Result
from fcteach.tools.toolbox import Toolbox
from fcteach.trace import Call, Ending, Note, Trace

LEAKED_MARKUP = re.compile(r"<[^<>\s]{0,12}(tool.?call|function|python_tag)|\[TOOL_CALLS\]", re.I)
LEAKED_JSON = re.compile(r'"(arguments|parameters)"\s*:')


def take_in(reply: Reply, request: ModelRequest, stop: str | None) -> None:
    """Fill in the request's round. `stop` is the reason, if this reply has to be the last."""
    agent, round = request.agent, request.round
    trace, toolbox = agent.trace, agent.toolbox
    proposed = reply.message.get("tool_calls", [])
    calls, entries = [], []
    for sent in proposed:
        # Even if it parses: some servers close the brackets of a call that was cut off.
        cut_off = sent is proposed[-1] and reply.finish_reason in ("length", "content_filter")
        function = sent["function"]
        call = Call(sent["id"], function["name"], function["arguments"], round.number, cut_off)
        call.user = agent.user.name if agent.user else None
        if not call.id.strip() or call.id in trace.ids:
            call.id = pairing.fresh_id(trace.ids)
            note = say(
                "The id {id!r} was empty or already used, so it was replaced.", id=sent["id"]
            )
            call.notes.append(Note("intake", note))
        trace.ids.add(call.id)
        entries.append(sent | {"id": call.id, "function": _for_history(call, toolbox)})
        if stop:
            call.result = Result.error("refused", "Not run: there are no rounds left.", "give_up")
        calls.append(call)
    trace.origins.add(reply.origin)
    round.calls = calls
    round.ending = _ending(reply, trace, toolbox, stop)
    round.reply = replace(reply, message=reply.message | ({"tool_calls": entries} if calls else {}))


def _for_history(call: Call, toolbox: Toolbox) -> Message:
    if tool := toolbox.find(call.name):
        call.name, name = tool.name, tool.wire_name
    else:
        name = call.name if pairing.LEGAL_NAME.fullmatch(call.name) else "illegal_tool_name"
    return {"name": name, "arguments": call.raw if call.arguments else "{}"}


def _ending(reply: Reply, trace: Trace, toolbox: Toolbox, stop: str | None) -> Ending | None:
    text = reply.message["content"] or ""
    if stop:
        usable = text.strip() and not _leaks_a_call(text, toolbox)
        return Ending("stopped", text if usable else _summary(trace), stop)
    if "tool_calls" in reply.message:
        return None
    if _leaks_a_call(text, toolbox):
        reason = say(
            "The model wrote a tool call as text, so it was not run. Ask again, or check that "
            "the server's template and tool-call parser fit this model."
        )
        return Ending("stopped", text, reason)
    if reply.finish_reason in ("length", "content_filter"):
        return Ending(
            "stopped", text, say("The answer was cut off ({why}).", why=reply.finish_reason)
        )
    return Ending("answered", text)


def _leaks_a_call(text: str, toolbox: Toolbox) -> bool:
    if LEAKED_MARKUP.match(text.lstrip()):
        return True
    if LEAKED_MARKUP.search(text):
        return any(map(toolbox.find, re.findall(r"[\w-]+", text)))
    names = re.findall(r'"name"\s*:\s*"([^"]*)"', text) if LEAKED_JSON.search(text) else []
    return any(map(toolbox.find, names))


def _summary(trace: Trace) -> str:
    """For a model that gives no answer even when it is offered no tools."""
    calls = [call for round in trace.turns[-1].replied for call in round.calls]
    shown = [call for call in calls if call.started] or [c for c in calls if not c.repeats]
    latest = {call.gist: f"{call}: {shortened(str(call.result), 500)}" for call in shown}
    return "\n".join([say("No answer was reached. The latest results:"), *[*latest.values()][-10:]])
