"""Offer only the tools that this user may call, whose topic has come up, and no more than fit.

This saves tokens and is no lock: `permissions` decides what may run. Lesson 8.
"""

from __future__ import annotations

import re
import unicodedata
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fcteach.guards.base import ModelRequest, Proceed, model_guard
from fcteach.guards.permissions import may_call
from fcteach.guards.trim import context_limit
from fcteach.i18n import say
from fcteach.tools.tool import Tool
from fcteach.tools.toolbox import Toolbox
from fcteach.trace import Turn

if TYPE_CHECKING:
    from fcteach.agent import Agent

RECENT_TURNS = 3
SHARE_OF_CONTEXT = 0.75  # the most that schemas may take, unless they are only a few
FEW_TOOLS = 5


@model_guard
def choose_tools(request: ModelRequest, proceed: Proceed) -> Any:
    agent, toolbox = request.agent, request.agent.toolbox
    if not request.tools:
        return proceed(request)
    tools = allowed = [tool for tool in toolbox if may_call(agent, tool)]
    if toolbox.topics:
        off = _groups_off(agent)
        tools = [tool for tool in tools if tool.group not in off]
    if len(tools) > (most := min(agent.max_tools, _room_for(tools, agent))):
        tools = _selected(toolbox, tools, agent.trace.turns, most)
    if len(tools) < len(allowed):
        note = say("Offered {n} of {total} tools.", n=len(tools), total=len(allowed))
        request.note("choose_tools", note)
    return proceed(replace(request, tools=[tool.schema for tool in tools]))


def _room_for(tools: list[Tool], agent: Agent) -> int:
    """How many tools of this average size leave the messages their part of the context."""
    size = sum(tool.tokens for tool in tools) or 1
    return max(int(len(tools) * SHARE_OF_CONTEXT * context_limit(agent) / size), FEW_TOOLS)


def _selected(toolbox: Toolbox, tools: list[Tool], turns: list[Turn], limit: int) -> list[Tool]:
    offerable = set(tools)
    in_use = [tool for tool in _called(toolbox, turns[:-1]) if tool in offerable]
    earlier = _said(turns[-1 - RECENT_TURNS : -1])
    for_earlier = toolbox.select(earlier, limit, among=in_use + tools) if earlier else []
    # Ties keep this order, so "and tomorrow?", which matches nothing, gets what came before.
    for_now = toolbox.select(turns[-1].question, limit, among=in_use + for_earlier + tools)
    # Two places for the new question, then one for the earlier ones, and so on.
    ranks = [*enumerate(for_now), *((2 * n + 1, tool) for n, tool in enumerate(for_earlier))]
    best = list(dict.fromkeys(tool for _, tool in sorted(ranks, key=lambda pair: pair[0])))
    wanted = _called(toolbox, turns[-1:]) + best[: max(limit // 2, 1)] + in_use + best
    kept = set([tool for tool in dict.fromkeys(wanted) if tool in offerable][:limit])
    return [tool for tool in tools if tool in kept]  # a steady order lets providers cache prompts


def _groups_off(agent: Agent) -> set[str]:
    """A group stays on once it is on, so each finished question is read only once."""
    toolbox, turns = agent.toolbox, agent.trace.turns
    last_topics, read, on = agent.memory.get("choose_tools", (None, 0, set()))
    if last_topics != toolbox.topics:
        read, on = 0, set()
    said = _plain(_said(turns[read:]))
    on |= {tool.group for tool in _called(toolbox, turns[read:])}
    on |= {
        group
        for group, topics in toolbox.topics.items()
        if any(_mentions(said, _plain(topic)) for topic in topics)
    }
    agent.memory["choose_tools"] = (dict(toolbox.topics), len(turns) - 1, on)
    return {group for group in toolbox.topics if group not in on}


def _mentions(text: str, topic: str) -> bool:
    """English topics match whole words ("cars", not "card"). Chinese ones match anywhere."""
    start = "(?<![a-z])" if topic[:1].isascii() else ""
    end = "(?:s|es|ed|ing)?(?![a-z])" if topic[-1:].isascii() else ""
    pattern = re.sub("y$", "(?:y|ies)", re.escape(topic))
    return topic[:-1] in text and re.search(start + pattern + end, text) is not None


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _said(turns: list[Turn]) -> str:
    """Questions and answers. Tool results are left out: a web page mentions everything."""
    return "\n".join(
        f"{turn.question}\n{turn.ending.answer if turn.ending else ''}" for turn in turns
    )


def _called(toolbox: Toolbox, turns: list[Turn]) -> list[Tool]:
    """The latest first."""
    names = [call.name for turn in turns for round in turn.replied for call in round.calls]
    return list(filter(None, map(toolbox.find, dict.fromkeys(reversed(names)))))
