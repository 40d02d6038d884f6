"""Cases from the Berkeley Function Calling Leaderboard's files, judged by its accepted answers.

Only its single-turn Python categories. `docs/evals.md` lists the rules and credits the data. Lesson
11 teaches evals.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fcteach.course.cases import Case, Expected
from fcteach.storage import FilePath
from fcteach.tools.tool import Tool

MAY_BE_LEFT_OUT = ""
UNSUPPORTED = re.compile(
    r"(simple_)?java|(sql|rest|exec|multi_turn|memory|web_search|live_relevance)_"
)


@dataclass(repr=False)
class Accepted:
    """For each parameter, the list of its accepted values."""

    values: dict[str, list[Any]]
    schema: dict[str, Any]

    def __call__(self, arguments: dict[str, Any]) -> bool:
        properties = self.schema.get("properties", {})
        return (
            set(self.schema.get("required", ())) <= arguments.keys() <= properties.keys()
            and all(_is_typed(it, properties[k], self.values.get(k)) for k, it in arguments.items())
            and _is_same(self.values, arguments)
        )

    def __repr__(self) -> str:
        return repr(self.values)


def _is_typed(value: Any, schema: dict[str, Any], accepted: list[Any] | None) -> bool:
    """10 is a fine float, but 10.0 is no integer, and "" does not stand for a missing number."""
    if schema.get("type") == "integer" and isinstance(value, float):
        return any(isinstance(it, float) for it in accepted or ())
    if value == MAY_BE_LEFT_OUT:
        return schema.get("type") in ("string", "any")
    return True


def _is_same(accepted: Any, value: Any) -> bool:
    match accepted, value:
        case dict(), dict():
            return value.keys() <= accepted.keys() and all(
                any(_is_same(it, value[key]) for it in _listed(choices))
                if key in value
                else MAY_BE_LEFT_OUT in _listed(choices)
                for key, choices in accepted.items()
            )
        case list(), list():
            return len(accepted) == len(value) and all(map(_is_same, accepted, value))
        case str(), str():
            return _plain(accepted) == _plain(value)
        case str(), list():
            return accepted == MAY_BE_LEFT_OUT and not value
    return accepted == value and isinstance(accepted, bool) == isinstance(value, bool)


def _listed(choices: Any) -> list[Any]:
    return choices if isinstance(choices, list) else [choices]


def _plain(text: str) -> str:
    return re.sub(r"[-,./_*^ ]", "", text).lower().replace("'", '"')


def read_cases(questions: FilePath, answers: FilePath | None) -> list[Case]:
    path = Path(questions).expanduser()
    entries = _entries(path)
    beside = [
        path.with_suffix(f".answers{path.suffix}"),
        path.parent / "possible_answer" / path.name,
    ]
    answers = answers or next(filter(Path.exists, beside), None)
    truths = _entries(Path(answers).expanduser()) if answers else {}
    cases = []
    for name, entry in entries.items():
        if UNSUPPORTED.match(name):
            raise ValueError(f"{path}: {name} is not in a single-turn Python category. Use one.")
        if name not in truths and "irrelevance" not in name:
            raise ValueError(f"{name} has no answer in {answers or beside[0]}. Give answers=.")
        try:
            cases.append(_case(entry, truths[name]["ground_truth"] if name in truths else []))
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise ValueError(f"{path}: {name} is not a BFCL question ({error!r}).") from None
    return cases


def _case(entry: dict[str, Any], truth: list[dict[str, Any]]) -> Case:
    schemas = {schema["name"]: schema for schema in entry["function"]}
    expected = [
        Expected(name, Accepted(values, schemas[name]["parameters"]))
        for call in truth
        for name, values in call.items()
    ]
    (messages,) = entry["question"]
    system = [it["content"] for it in messages if it["role"] == "system"]
    # A few of the live questions quote an earlier exchange, which goes in as text.
    said = [it for it in messages if it["role"] != "system"]
    lines = [f"{it['role']}: {it['content']}" for it in said[:-1]] + [said[-1]["content"]]
    return Case(
        "\n".join(lines),
        expected,
        rounds=1,
        system="\n".join(system) or None,
        tools=[Tool.from_schema(schema, _never_run) for schema in schemas.values()],
        name=entry["id"],
    )


def _never_run(**arguments: Any) -> None:
    raise NotImplementedError("BFCL describes its functions, but has no code for them.")


def _entries(path: Path) -> dict[str, dict[str, Any]]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    entries: dict[str, dict[str, Any]] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            entry = json.loads(line)
            name = str(entry["id"])
        except (ValueError, LookupError, TypeError):
            raise ValueError(
                f'{path}, line {number}: a BFCL file has one JSON object with an "id" on each line.'
            ) from None
        if entries.setdefault(name, entry) != entry:
            raise ValueError(f"{path}, line {number}: {name} is there twice. Remove one.")
    if not entries:
        raise ValueError(f"{path} is empty. Use a BFCL file, such as BFCL_v4_simple_python.json.")
    return entries
