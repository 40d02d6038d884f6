"""A kit for learning and prototyping LLM function calling.

Each name is imported on first use, so an agent in a script never loads widgets or plots. Lesson 1
starts here, and `agent.py` is the file to read first.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # so that editors know the engine's names
    from fcteach.agent import Agent as Agent
    from fcteach.models.connection import connect as connect
    from fcteach.models.errors import ModelError as ModelError
    from fcteach.tools.context import Context as Context
    from fcteach.tools.context import User as User
    from fcteach.tools.errors import ToolError as ToolError
    from fcteach.tools.tool import Tool as Tool
    from fcteach.tools.tool import tool as tool
    from fcteach.tools.toolbox import Toolbox as Toolbox

_HOMES = {
    "Agent": "agent",
    "connect": "models.connection",
    "ModelError": "models.errors",
    "record": "models.recording",
    "replay": "models.recording",
    "tool": "tools.tool",
    "Tool": "tools.tool",
    "Toolbox": "tools.toolbox",
    "ToolError": "tools.errors",
    "Context": "tools.context",
    "User": "tools.context",
    "model_guard": "guards.base",
    "tool_guard": "guards.base",
    "check": "pairing",
    "repair": "pairing",
    "inspect": "inspector",
    "compare": "inspector",
    "play": "inspector",
    "playground": "inspector",
    "grade": "course.grader",
    "exercise": "course.exercises",
    "evaluate": "course.evals",
    "Case": "course.evals",
    "language": "i18n",
}


def __getattr__(name: str) -> Any:
    if name == "guards":
        return import_module("fcteach.guards")
    if name not in _HOMES:
        raise AttributeError(f"fcteach has no {name!r}")
    return getattr(import_module(f"fcteach.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(_HOMES)
