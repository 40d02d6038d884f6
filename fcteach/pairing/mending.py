"""`repair`: a copy of a message list that servers accept. Lesson 2 uses it.

It rescues a conversation and does not fix the loop that broke it. No tool is run, no success is
invented, and whatever is added or guessed says so in its own text.
"""

from collections import defaultdict
from collections.abc import Collection
from itertools import count

from fcteach import items
from fcteach.items import Json
from fcteach.pairing import rules
from fcteach.pairing.pairs import Call, pair
from fcteach.pairing.problem import Problem
from fcteach.pairing.quirks import adapt, quirks_of
from fcteach.pairing.reading import as_message, entries, read_document
from fcteach.pairing.rules import as_text
from fcteach.text import copied

NO_RESULT = "Error: no result was recorded. Whether this call ran, and its outcome, are unknown."
GUESSED = "[Uncertain: this result was out of place or had another id. It may not be this call's.]"
REPEATED = "[Another result was recorded for the same call:]"
BAD_ARGUMENTS = "[The arguments of this call were not valid JSON. They were: {}]"
NO_REPLY = "[No reply was made to these results.]"


def repair(messages: object, provider: str | None = None) -> list[Json]:
    """A copy that passes `check`, with nothing dropped that a user wrote or a tool returned.

    Takes whatever `check` takes. Responses items come back as items.
    """
    document = read_document(messages)
    listed = [as_message(entry) for entry in entries(document)]
    if not rules.check(document, provider):
        return listed
    if rules.is_responses(document, listed):
        listed = items.to_items(_mended(items.to_messages(listed), rules.is_continued(document)))
        if items.are_items(listed):  # Otherwise only plain messages are left.
            return listed
    mended = _mended(listed)
    _adapt(mended, provider)
    return mended


def adapted(messages: list[Json], provider: str) -> list[Json]:
    """`repair` for JSON that meets the common rules already, as an agent's history does."""
    copy = copied(messages)
    return copy if _adapt(copy, provider) else messages


def _adapt(messages: list[Json], provider: str | None) -> list[Problem]:
    problems = [*adapt(messages, quirks_of(provider))]
    for problem in reversed(problems):
        if problem.rule == "role_order" and problem.found == "tool":
            messages.insert(problem.index, {"role": "assistant", "content": NO_REPLY})
    return problems


def fresh_id(taken: Collection[str]) -> str:
    """An unused id of nine letters and digits, which every provider accepts."""
    candidates = (f"call{number:05}"[-9:] for number in count(len(taken) + 1))
    return next(candidate for candidate in candidates if candidate not in taken)


def _mended(messages: list[Json], keep_orphans: bool = False) -> list[Json]:
    """Every message in its old order, but each result straight after its call."""
    broken = {(it.rule, it.index, it.position): it.found for it in rules.mend_each(messages)}
    calls, strays = pair(messages)
    repeats, results = defaultdict(list), defaultdict(list)
    for index, repeated in strays.items():
        if repeated:
            repeats[repeated.result].append(as_text(messages[index]["content"]))
        elif not keep_orphans:
            rules.quote(messages[index], "a tool with no call")

    taken: dict[str, int] = {}  # each id so far and its message, so new ids stay put in later lists
    for call in calls:
        place, sent = (call.index, call.position), messages[call.index]["tool_calls"][call.position]
        if ("bad_id", *place) in broken or taken.get(sent["id"]) == call.index:
            sent["id"] = fresh_id(taken)
        taken[sent["id"]] = call.index
        result = _result(call, messages, repeats[call.result]) | {"tool_call_id": sent["id"]}
        if (lost := broken.get(("bad_arguments", *place))) and sent["function"][
            "arguments"
        ] == "{}":
            note = BAD_ARGUMENTS.format(as_text(lost))
            result["content"] = f"{as_text(result['content'])}\n{note}"
        results[call.index].append(result)

    mended = []
    for index, message in enumerate(messages):
        is_placed = message["role"] == "tool" and (index not in strays or strays[index])
        if not is_placed and ("empty_message", index, None) not in broken:
            mended += [message, *results[index]]
    return mended


def _result(call: Call, messages: list[Json], repeats: list[str]) -> Json:
    if call.result is None:
        return {"role": "tool", "tool_call_id": call.id, "content": NO_RESULT}
    result = messages[call.result]
    texts = dict.fromkeys([as_text(result["content"]), *repeats])
    if len(texts) > 1:
        result["content"] = f"\n{REPEATED}\n".join(texts)
    if call.guessed:
        result["content"] = f"{GUESSED}\n{as_text(result['content'])}"
    return result
