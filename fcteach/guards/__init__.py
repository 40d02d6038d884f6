"""The preset: which guards stand around the model and the tools, outermost first.

Order matters, so there is one order, and it is tested. Lesson 9 removes each guard in turn.
"""

from collections.abc import Callable, Iterable
from typing import Any

from fcteach.guards import (
    approval,
    at_most_once,
    audit,
    cache,
    choose_tools,
    dependencies,
    explain_errors,
    fallback,
    permissions,
    record,
    repeat_limit,
    retry,
    shape,
    shorten,
    timeout,
    trim,
    validate,
)
from fcteach.guards.base import Guard, Proceed, listed
from fcteach.guards.core import ask_model, call_tool
from fcteach.guards.undo import rollback
from fcteach.guards.yours import surrounded
from fcteach.tools.context import names
from fcteach.tools.toolbox import Toolbox

__all__ = ["PRESET", "Guards", "rollback"]

BEFORE_YOURS = [
    audit.audit,
    shorten.shorten,
    explain_errors.explain_errors,
    permissions.permissions,
    repeat_limit.repeat_limit,
    validate.validate,
    dependencies.dependencies,
    choose_tools.choose_tools,
]
AFTER_YOURS = [
    approval.approval,
    cache.cache,
    shape.shape,
    fallback.fallback,
    at_most_once.at_most_once,
    timeout.timeout,
    trim.trim,
    retry.retry,
    record.record,
]
PRESET = {guard.name: guard for guard in BEFORE_YOURS + AFTER_YOURS}
ENFORCED_BY = {
    "roles": {"permissions", "choose_tools"},
    "available": {"permissions", "choose_tools"},
    "confirm": {"approval"},
}


class Guards:
    """One agent's guards, nested into two functions: `ask_model` and `call_tool`."""

    def __init__(self, own: Iterable[Guard], without: str | Iterable[str]) -> None:
        self.own = listed(own)
        self.without = {name.replace(" ", "_").replace("-", "_") for name in names(without)}
        if not all(isinstance(guard, Guard) for guard in self.own):
            raise TypeError("Mark each of your guards with @fc.tool_guard or @fc.model_guard.")
        if unknown := self.without - PRESET.keys():
            raise ValueError(f"There is no guard {min(unknown)!r}. They are {', '.join(PRESET)}.")
        before, after = (
            [guard for guard in part if guard.name not in self.without]
            for part in (BEFORE_YOURS, AFTER_YOURS)
        )
        guards = [*before, *surrounded(self.own), *after]
        self.ask_model = _nested(guards, "model", ask_model)
        self.call_tool = _nested(guards, "tool", call_tool)

    def check_cover(self, toolbox: Toolbox) -> None:
        """A safety option must never be ignored quietly."""
        for option, needed in ENFORCED_BY.items():
            for removed in needed & self.without:
                for tool in toolbox:
                    if getattr(tool, option) not in (None, False):
                        raise ValueError(
                            f"{tool.name} has {option}=, which the {removed} guard enforces. "
                            "Keep the guard, or take the tool out."
                        )


def _nested(guards: list[Guard], kind: str, innermost: Proceed) -> Proceed:
    proceed = innermost
    for guard in reversed(guards):
        if guard.kind == kind:
            proceed = _around(guard.__wrapped__, proceed)
    return proceed


def _around(guard: Callable[[Any, Proceed], Any], proceed: Proceed) -> Proceed:
    return lambda request: guard(request, proceed)
