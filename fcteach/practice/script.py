"""What the practice model says: a reply that you staged, or else one made by its rules.

The rules are in `planner`. An answer only quotes results, so it proves that they arrived. Lesson 7
stages replies.
"""

import hashlib
from collections.abc import Callable, Sequence

from fcteach.practice.conversation import Call, Json, Turn, calls_of, decoded
from fcteach.practice.planner import Planner
from fcteach.practice.words import WORDS, is_chinese, is_small_talk
from fcteach.text import as_json, shortened

Reply = str | Json | Sequence[Json] | None
Script = Callable[[Json], Reply] | Sequence[Reply] | str

MAX_QUOTED_CHARS = 2000


def call(name: str, /, **arguments: object) -> Json:
    """One tool call for a script. The server gives it an id unless you add one."""
    return {"type": "function", "function": {"name": name, "arguments": as_json(arguments)}}


def reply_to(body: Json, turns: list[Turn], script: Script | None) -> Json:
    """The assistant message for a chat request. Its calls may still lack ids."""
    reply: Reply = None
    if callable(script):
        reply = script(body)
    elif isinstance(script, str):
        reply = script
    elif script and turns[-1].replies < len(script):
        reply = script[turns[-1].replies]
        if not may_call(body) and reply and not as_message(reply)["content"]:
            reply = None
    if reply is None:
        plan = Planner(body, turns)
        reply = [call(each.name, **each.arguments) for each in plan.calls] or answer(plan)
    return as_message(reply)


def may_call(body: Json) -> bool:
    return bool(body.get("tools")) and body.get("tool_choice") != "none"


def as_message(reply: str | Json | Sequence[Json]) -> Json:
    if isinstance(reply, str):
        return {"role": "assistant", "content": reply}
    if isinstance(reply, dict) and "function" not in reply:
        return {"role": "assistant", "content": None} | reply
    calls = [reply] if isinstance(reply, dict) else list(reply)
    return {"role": "assistant", "content": None, "tool_calls": calls}


def give_ids(calls: list[Json], messages: list[Json], question: str) -> list[Json]:
    """Ids that look random, yet are the same on every run, so notebooks' outputs stay put."""
    earlier = [str(each.get("id")) for message in messages for each in calls_of(message)]
    seed = hashlib.sha256(ascii([question, earlier]).encode()).hexdigest()
    return [
        {"id": "call_" + hashlib.sha256(f"{seed}{position}".encode()).hexdigest()[:8]} | each
        for position, each in enumerate(calls)
    ]


def answer(plan: Planner) -> str:
    """Quote the results, report what failed or is missing, or say why there is nothing."""
    question = plan.turn.question
    phrases: dict[str, str] = WORDS["phrases"]["zh" if is_chinese(question) else "en"]
    answered = [each for each in plan.turn.calls if each.result is not None]
    successes = {each.key: each for each in answered if each.succeeded}
    lines = [phrases["result"].format(**quoted(each)) for each in successes.values()]
    if len(lines) > 1:
        listed = ("- {call}: {result}".format(**quoted(each)) for each in successes.values())
        lines = [phrases["results"], *listed]
    lines += [phrases["failure"].format(**quoted(each)) for each in plan.failures()]
    lines += [
        phrases["missing"].format(tool=tool, names=names) for tool, names in plan.missing.items()
    ]
    if lines:
        return "\n".join(lines)
    if is_small_talk(question):
        return phrases["small_talk"]
    return phrases["no_fit" if plan.tools else "no_tools"]


def quoted(made: Call) -> dict[str, str]:
    value = decoded(made.result)
    text = as_json(value) if isinstance(value, dict | list) else made.result
    arguments = shortened(", ".join(map(str, made.arguments.values())), 100)
    return {
        "tool": made.name,
        "call": f"{made.name}({arguments})",
        "result": shortened(text or "", MAX_QUOTED_CHARS),
    }
