"""An eval case: a question, the calls that it should lead to, and judging those by code.

The wording of the final answer is not judged. Lesson 11 builds a smaller judge by hand.
"""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from fcteach.i18n import say
from fcteach.saved import Saved
from fcteach.storage import FilePath
from fcteach.tools.arguments import fits
from fcteach.tools.errors import ToolError
from fcteach.tools.results import Result
from fcteach.tools.schema import Schema, branches_of
from fcteach.tools.toolbox import Toolbox
from fcteach.trace import Call


class Expected(NamedTuple):
    name: str
    arguments: Any = ...  # a pattern: see `matches`
    result: Result | None = None  # to give the model in place of running the tool

    def fits(self, call: Call, toolbox: Toolbox) -> bool:
        tool, given, wanted = toolbox.find(call.name), call.arguments, self.arguments
        if tool is None or tool is not toolbox.find(self.name) or given is None:
            return False
        if callable(wanted):
            return matches(wanted, given)
        try:
            tool.parse(given)
        except ToolError:
            return False
        schema = tool.signature.schema
        return wanted is ... or matches(_spelt_out(wanted, schema), _spelt_out(given, schema))

    def __repr__(self) -> str:
        shown = re.sub(r"<function (\S+) at \w+>", r"\1", repr(self.arguments))
        return f"{self.name}({shown.replace('Ellipsis', '...')})"


@dataclass(eq=False)
class Case:
    """A question and its expected calls, in any order. With none, no call is expected.

    A call is a tool's name, or `{name: arguments}`. Give a list for several.
    """

    question: str
    expected: Any = ()
    _: KW_ONLY
    rounds: int | None = None  # judge only this many replies; by default, all up to the answer
    then: "Case | None" = None  # the next question of the same conversation
    system: str | None = None
    tools: Any = field(default=None, repr=False)  # its own, in place of the eval's
    name: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.question, str) or not self.question.strip():
            raise ValueError(f"A case starts with its question, not {self.question!r}.")
        if self.rounds is not None and (self.rounds < 1 or self.then):
            raise ValueError("rounds= is 1 or more, and only for a conversation's last question.")
        self.expected = _expected(self.expected)

    @property
    def turns(self) -> list["Case"]:
        turns = [self]
        while turns[-1].then:
            turns.append(turns[-1].then)
        return turns

    @property
    def most_replies(self) -> int:
        """Each expected call may come in a reply of its own, and then comes the answer."""
        most = len(self.expected) + 1
        return min(self.rounds or most, most)

    def paired(self, calls: list[Call], toolbox: Toolbox) -> dict[Call, Expected]:
        """As many calls as possible, each with an expected call of its own."""
        holder: dict[int, Call] = {}

        def place(call: Call, tried: set[int]) -> bool:
            # A loose pattern may have taken the call that a strict one needs, so calls can move.
            for n in sorted(range(len(self.expected)), key=holder.__contains__):
                if n not in tried and self.expected[n].fits(call, toolbox):
                    tried.add(n)
                    if n not in holder or place(holder[n], tried):
                        holder[n] = call
                        return True
            return False

        for call in calls:
            place(call, set())
        return {call: self.expected[n] for n, call in holder.items()}

    def fault(self, calls: list[Call], toolbox: Toolbox) -> str | None:
        if len(calls) == len(self.expected) == len(self.paired(calls, toolbox)):
            return None
        if any(call.cut_off for call in calls):
            return say("The reply hit its length limit during the calls: {got}.", got=calls)
        wanted, got = (", ".join(map(repr, it)) or say("no call") for it in (self.expected, calls))
        return say("Expected {wanted}; got {got}.", wanted=wanted, got=got)

    @classmethod
    def from_conversation(cls, source: Any) -> "Case":
        """From a saved file, an agent or a run: the same questions should get the same calls."""
        is_file = isinstance(source, str | os.PathLike)
        holder = Saved.load(source) if is_file else getattr(source, "agent", source)
        if not hasattr(holder, "trace"):
            raise TypeError("Give an agent, a run, or the path of a file from agent.save().")
        trace = holder.trace
        case = None
        for turn in reversed(trace.turns):
            if turn is trace.turns[-1] and not turn.replied:
                continue
            # A call that the model was told to correct was a slip, and is not expected again.
            expected = [
                Expected(call.name, call.arguments, call.result)
                for round in turn.replied
                for call in round.calls
                if not call.result or call.result.then != "fix_arguments"
            ]
            rounds = None if turn.ending or case else len(turn.replied)
            case = cls(turn.question, expected, rounds=rounds, then=case, system=trace.system)
        if case is None:
            raise ValueError("This conversation has no reply yet. Ask something first.")
        return case

    @staticmethod
    def from_bfcl(questions: FilePath, answers: FilePath | None = None) -> list["Case"]:
        """The cases of a Berkeley Function Calling Leaderboard file, each with its own tools."""
        from fcteach.course.bfcl import read_cases

        return read_cases(questions, answers)


def matches(pattern: Any, value: Any) -> bool:
    """`...` is anything, a set is any of its members, and a function decides for itself."""
    if isinstance(pattern, set | frozenset):
        return any(matches(member, value) for member in pattern)
    if pattern is ... or value is None:
        return pattern is ... or pattern is None
    if callable(pattern):
        return bool(pattern(value))
    if isinstance(pattern, Mapping):
        return isinstance(value, dict) and all(
            matches(pattern.get(key), value.get(key)) for key in {*pattern, *value}
        )
    if isinstance(pattern, list | tuple):
        is_as_long = isinstance(value, list) and len(value) == len(pattern)
        return is_as_long and all(map(matches, pattern, value))
    pattern = to_jsonable_python(pattern)
    if isinstance(pattern, str) and isinstance(value, str):
        return pattern.strip().casefold() == value.strip().casefold()
    return pattern == value and isinstance(pattern, bool) == isinstance(value, bool)


def _spelt_out(value: Any, schema: Schema) -> Any:
    """With defaults filled in at every depth, since leaving one out and giving it are one call."""
    schema = next((it for it in branches_of(schema) if it.keys() & {"properties", "items"}), schema)
    if isinstance(value, list | tuple):
        return [_spelt_out(item, schema.get("items") or {}) for item in value]
    if not isinstance(value, Mapping):
        return value
    spelt = dict(value)
    for name, part in schema.get("properties", {}).items():
        given = value.get(name)
        if not part or name in schema.get("required", ()):
            spelt[name] = _spelt_out(given, part or {})
        elif name not in value or (given is None and not fits(None, part)):
            spelt[name] = _spelt_out(part.get("default"), part)
        else:  # a default that is made for each call is not in the schema, and is usually empty
            is_default = "default" not in part and given in ([], {})
            spelt[name] = None if is_default else _spelt_out(given, part)
    return spelt


def _expected(given: Any) -> list[Expected]:
    match given:
        case None:
            return []
        case Expected():
            return [given]
        case str(name):
            return [Expected(name)]
        case (str(name), Mapping() as arguments) if isinstance(given, tuple):
            return [Expected(name, arguments)]
        case Mapping() if all(
            it is ... or callable(it) or isinstance(it, Mapping) for it in given.values()
        ):
            return [Expected(*pair) for pair in given.items()]
        case Iterable() if not isinstance(given, Mapping):
            return [call for part in given for call in _expected(part)]
    raise ValueError(f'Write an expected call as {{"tool": {{"argument": value}}}}, not {given!r}.')
