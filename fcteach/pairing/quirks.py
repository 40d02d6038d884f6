"""Rules that only some providers have, as a table, with their checks and their repairs.

They come from the providers' documentation and bug reports: `docs/diagnose.md` lists them. Lesson 2
teaches only the common rules.
"""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from fcteach.items import Json
from fcteach.pairing.pairs import calls_of
from fcteach.pairing.problem import Problem


@dataclass(frozen=True)
class Quirks:
    id_pattern: str = "(?s).*"
    name_pattern: str = "(?s).*"
    extra_fields: dict[str, set[str]] | None = None  # by role; None when any field is accepted
    never_after: dict[str, tuple[str, ...]] = field(default_factory=dict)
    no_developer: bool = False
    needs_reasoning: bool = False
    needs_signature: bool = False


COMMON = Quirks()
QUIRKS = {
    "openai": Quirks(id_pattern=".{1,64}"),
    "anthropic": Quirks(id_pattern="[a-zA-Z0-9_-]+"),
    "deepseek": Quirks(needs_reasoning=True),
    "kimi": Quirks(needs_reasoning=True),
    "gemini": Quirks(name_pattern="[a-zA-Z_].*", needs_signature=True),
    "groq": Quirks(
        extra_fields={role: {"name"} for role in ("system", "user", "assistant", "tool")}
    ),
    "mistral": Quirks(
        id_pattern="[a-zA-Z0-9]{9}",
        extra_fields={"assistant": {"prefix"}, "tool": {"name"}},
        never_after={"user": ("tool",), "system": ("tool", "assistant")},
        no_developer=True,
    ),
}
MESSAGE_FIELDS = {"role", "content", "tool_calls", "tool_call_id"}
CALL_FIELDS = {"id", "type", "function", "index"}
# Google documents this value for calls that Gemini did not make.
NO_SIGNATURE = "skip_thought_signature_validator"


def quirks_of(provider: str | None) -> Quirks:
    if provider is None:
        return COMMON
    from fcteach.models.providers import PROVIDERS

    if provider not in PROVIDERS:
        raise ValueError(f"There is no provider {provider!r}. Use one of: {', '.join(PROVIDERS)}.")
    return QUIRKS.get(provider, COMMON)


def adapt(messages: list[Json], quirks: Quirks) -> Iterator[Problem]:
    """Change, in place, messages that meet the common rules, to meet the provider's too."""
    previous, functions = "", {}
    for index, message in enumerate([] if quirks is COMMON else messages):
        if quirks.no_developer and message["role"] == "developer":
            yield Problem(index, "developer_role")
            message["role"] = "system"
        role = message["role"]
        if previous in quirks.never_after.get(role, ()):
            yield Problem(index, "role_order", found=previous)
            message["role"] = "user"  # After a result, `repair` puts a reply before it.
        previous = message["role"]
        if unknown := _remove_unknown_fields(message, quirks):
            yield Problem(index, "unknown_field", found=unknown)
        if calls := calls_of(message):
            yield from _adapt_calls(index, message, quirks)
            functions = {str(call.get("id")): call.get("function") for call in calls}
        elif role == "tool":
            _follow_call(message, functions, quirks)


def _adapt_calls(index: int, message: Json, quirks: Quirks) -> Iterator[Problem]:
    calls = calls_of(message)
    if quirks.needs_reasoning and not isinstance(message.get("reasoning_content"), str):
        yield Problem(index, "missing_reasoning")
        message["reasoning_content"] = "[No reasoning was recorded.]"
    if quirks.needs_signature and "thought_signature" not in str(calls[0].get("extra_content")):
        yield Problem(index, "missing_signature", calls[0].get("id"))
        calls[0]["extra_content"] = {"google": {"thought_signature": NO_SIGNATURE}}
    for call in calls:
        if _breaks(quirks.id_pattern, call.get("id")):
            yield Problem(index, "id_format", call["id"], quirks.id_pattern)
            call["id"] = digest(call["id"])
        if call["type"] == "function" and _breaks(quirks.name_pattern, call["function"]["name"]):
            yield Problem(index, "name_start", call.get("id"), call["function"]["name"])
            call["function"]["name"] = f"_{call['function']['name']}"[:64]


def _follow_call(result: Json, functions: dict[str, Any], quirks: Quirks) -> None:
    """A result takes its call's new id and name. Google's examples always name it."""
    if _breaks(quirks.id_pattern, result.get("tool_call_id")):
        result["tool_call_id"] = digest(result["tool_call_id"])
    function = functions.get(str(result.get("tool_call_id")))
    if isinstance(function, dict) and ("name" in result or quirks.needs_signature):
        result["name"] = function["name"]


def _remove_unknown_fields(message: Json, quirks: Quirks) -> list[str]:
    if quirks.extra_fields is None:
        return []
    known = MESSAGE_FIELDS | quirks.extra_fields.get(message["role"], set())
    unknown = [(message, name) for name in message.keys() - known]
    unknown += [(call, name) for call in calls_of(message) for name in call.keys() - CALL_FIELDS]
    for holder, name in unknown:
        del holder[name]
    if unknown and message["role"] == "assistant" and not calls_of(message):
        message["content"] = message.get("content") or "[No text was recorded.]"
    return sorted({str(name) for _, name in unknown})


def digest(text: str) -> str:
    """Nine letters and digits, the same in every request."""
    return hashlib.sha256(ascii(text).encode()).hexdigest()[:9]


def _breaks(pattern: str, value: Any) -> bool:
    """A value that is not even a string with something in it is for the common rules."""
    return isinstance(value, str) and value != "" and not re.fullmatch(pattern, value)
