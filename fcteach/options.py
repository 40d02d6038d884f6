"""An agent's options: which are checked, which a file keeps, and which a fork inherits.

Nothing is enforced here; the guards do that. Lessons 6 and 8 try the limits.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from fcteach.models.llm import LLM
from fcteach.tools.context import User

if TYPE_CHECKING:
    from fcteach.agent import Agent

COUNTS = ("max_rounds", "max_tools", "max_context_tokens", "max_result_chars")
SAVED = (*COUNTS, "parallel")


def check_options(agent: Agent) -> None:
    for name in COUNTS:
        limit = getattr(agent, name)
        left_to_provider = name == "max_context_tokens" and limit is None
        if not left_to_provider and not (isinstance(limit, int) and limit > 0):
            raise ValueError(f"{name} is {limit!r}. Give a whole number above 0.")
    if agent.parallel not in ("auto", True, False):
        raise ValueError(f'parallel is {agent.parallel!r}. Use "auto", True or False.')
    if not isinstance(agent.llm, LLM):
        raise TypeError('llm comes from fc.connect(). Wrap your own: connect("name", client=...).')
    if not isinstance(agent.user, User | None):
        raise TypeError('user is an fc.User, such as fc.User("name", roles=["admin"]).')
    agent.guards.check_cover(agent.toolbox)


def limits(options: dict[str, Any]) -> dict[str, Any]:
    """The options that are plain data. The user, state and guards are code, and are not saved."""
    return {name: options[name] for name in SAVED if name in options}


def inherited(agent: Agent) -> dict[str, Any]:
    own = {name: getattr(agent, name) for name in (*SAVED, "llm", "user", "state", "stream")}
    return own | {
        "tools": agent.toolbox,
        "guards": agent.guards.own,
        "without": agent.guards.without,
    }
