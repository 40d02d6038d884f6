"""Failures on demand, each like one that real models and servers have. Lessons 5, 6 and 9.

A model's fault depends on the request alone. The server plays its own faults, once each.
"""

import json
from collections.abc import Callable, Iterable
from typing import Any

from fcteach.practice.conversation import LEAK, Call, Json, Turn, calls_of, read_call, read_turns
from fcteach.practice.planner import Planner
from fcteach.practice.script import Script, as_message, call, give_ids, may_call, reply_to
from fcteach.text import as_json

MODEL_FAULTS = {
    "unknown_tool": "Misspells a tool's name, as in get_weatherr.",
    "illegal_name": "Uses a name that servers refuse, as in functions.get_weather.",
    "bad_json": "Writes arguments that are not JSON.",
    "wrong_type": "Gives one argument a value of the wrong type.",
    "object_arguments": "Sends the arguments as an object, where JSON text belongs.",
    "blank_arguments": "Sends an empty string as the arguments.",
    "cut_off": "Runs out of tokens in the middle of a call's arguments.",
    "duplicate_ids": "Gives the calls of one reply the same id.",
    "empty_ids": "Gives calls an empty id.",
    "leaked_call": "Writes the call into its text, as markup.",
    "too_early": "Makes a call together with the call whose result it needs.",
    "repeated_call": "Asks once more for a call that succeeded.",
    "endless": "Repeats its first calls for as long as tools are offered.",
    "ping_pong": "Alternates between two calls for as long as tools are offered.",
    "wrong_finish_reason": "Finishes with 'stop' after calls, and 'tool_calls' after text.",
    "empty_tool_calls": "Adds tool_calls: [] to an answer, which is a 400 if sent back.",
    "no_usage": "Reports no token usage.",
    "reasoning": "Sends reasoning_content, and gives a 400 if it does not come back.",
}
SERVER_FAULTS = {
    "rate_limit": "429, with a short Retry-After.",
    "server_error": "500.",
    "no_credit": "429 for an empty account, which no retry can mend.",
    "wrong_key": "401.",
    "empty_choices": "200, with no choice in it.",
    "not_a_completion": "200, with a web page in place of JSON.",
    "stream_ends_early": "A stream closes halfway. It waits for a streamed request.",
}
FAULTS = MODEL_FAULTS | SERVER_FAULTS


def mistyped(arguments: Json) -> str:
    """Words for a number or a switch if there is one, else a list for a string."""
    names = sorted(arguments, key=lambda name: isinstance(arguments[name], str))
    wrong = {n: [arguments[n]] if isinstance(arguments[n], str) else "a few" for n in names[:1]}
    return as_json(arguments | wrong)


# What each fault changes in a call's "function", given its name and its arguments as text.
SPOILERS: dict[str, Callable[[str, str], dict[str, Any]]] = {
    "unknown_tool": lambda name, text: {"name": name + name[-1:]},
    "illegal_name": lambda name, text: {"name": f"functions.{name}"},
    "bad_json": lambda name, text: {"arguments": text.replace('"', "'")[:-1] + ",}"},
    "wrong_type": lambda name, text: {"arguments": mistyped(json.loads(text))},
    "object_arguments": lambda name, text: {"arguments": json.loads(text)},
    "blank_arguments": lambda name, text: {"arguments": ""},
    "cut_off": lambda name, text: {"arguments": text[: len(text) * 3 // 4]},
}


def known(faults: str | Iterable[str]) -> list[str]:
    names = [faults] if isinstance(faults, str) else list(faults)
    for name in names:
        if name not in FAULTS:
            raise ValueError(f"{name!r} is not a fault. Choose from: {', '.join(FAULTS)}.")
    return names


def faulty_choice(body: Json, script: Script | None, faults: list[str]) -> Json:
    """The model's reply to a chat request, as a "choice", with the faults worked in."""
    turns = read_turns(body)
    turn = turns[-1]
    message = reply_to(body, turns, script)
    if turn.calls and may_call(body):
        again = repeated(body, turn, script, faults, finished=not calls_of(message))
        message = (
            as_message([call(each.name, **each.arguments) for each in again]) if again else message
        )
    calls = calls_of(message)
    first_try = bool(calls) and not turn.calls
    if first_try and "too_early" in faults:
        calls += [call(each.name, **each.arguments) for each in Planner(body, turns).too_early]
    if body.get("parallel_tool_calls") is False:
        del calls[1:]
    if first_try:
        calls = spoiled(calls, faults)
    if calls:
        message["tool_calls"] = calls = give_ids(calls, body["messages"], turn.question)
    if first_try:
        spoil_reply(message, turn, faults)

    finish = "tool_calls" if calls_of(message) else "stop"
    if "wrong_finish_reason" in faults:
        finish = "stop" if finish == "tool_calls" else "tool_calls"
    if first_try and "cut_off" in faults:
        finish = "length"
    if "empty_tool_calls" in faults:
        message.setdefault("tool_calls", [])
    if "reasoning" in faults:
        message["reasoning_content"] = "Scripted reasoning: decide whether a tool is needed."
    return {"index": 0, "message": message, "finish_reason": finish}


def repeated(
    body: Json, turn: Turn, script: Script | None, faults: list[str], finished: bool
) -> list[Call]:
    """The calls that a model going in circles makes again."""
    if "endless" in faults or "ping_pong" in faults:
        start = body | {"messages": body["messages"][: turn.start + 1]}
        opening = [read_call(each) for each in calls_of(reply_to(start, read_turns(start), script))]
        if "ping_pong" in faults and opening:
            pair = [*opening, counterpart(opening[0], body["tools"])]
            return [pair[turn.replies % 2]]
        return opening
    done = [each for each in turn.calls if each.succeeded]
    has_repeated = len({each.key for each in turn.calls}) < len(turn.calls)
    return done[-1:] if "repeated_call" in faults and finished and not has_repeated else []


def counterpart(first: Call, tools: list[Json]) -> Call:
    """Another tool with the same verb and parameters, or else the same call slightly changed."""
    for function in (tool["function"] for tool in tools):
        name, required = function["name"], (function.get("parameters") or {}).get("required", [])
        if name != first.name and name[:3] == first.name[:3] and {*required} == {*first.arguments}:
            return Call(name, first.arguments)
    padded = {key: f"{value} " for key, value in first.arguments.items() if isinstance(value, str)}
    return Call(first.name, first.arguments | padded)


def spoiled(calls: list[Json], faults: list[str]) -> list[Json]:
    """Spoil one call for each fault, copying calls if need be, so one round shows them all."""
    chosen = [fault for fault in SPOILERS if fault in faults]
    needed = max(len(chosen), 2 if "duplicate_ids" in faults else 1)
    calls = calls + [calls[index % len(calls)] for index in range(len(calls), needed)]
    for position, fault in enumerate(chosen):
        index = -1 if fault == "cut_off" else position
        sound = read_call(calls[index])
        text = as_json(sound.arguments)
        function = calls[index]["function"] | SPOILERS[fault](sound.name, text)
        calls[index] = calls[index] | {"function": function}
    return calls


def spoil_reply(message: Json, turn: Turn, faults: list[str]) -> None:
    calls = message["tool_calls"]
    for position, each in enumerate(calls):
        if "duplicate_ids" in faults:
            each["id"] = calls[0]["id"]
        if "empty_ids" in faults and (position > 1 or "duplicate_ids" not in faults):
            each["id"] = ""
    if "leaked_call" in faults and not turn.replies:
        first = read_call(calls[0])
        text = as_json({"name": first.name, "arguments": first.arguments})
        message["content"] = f"{LEAK}{text}</tool_call>"
        # With no real call the question would end here, before any other broken call is seen.
        if not {*SPOILERS, "duplicate_ids", "empty_ids"}.intersection(faults):
            del message["tool_calls"]
