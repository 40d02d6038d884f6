"""Fills a tool's parameters from a question, by the kind of each value and the words beside it.

It copies and never invents: a parameter that the question does not mention is left out, and one
that it mentions but does not settle, such as a date with no year, gets no values. No lesson teaches
it.
"""

import re
from functools import lru_cache
from itertools import islice, product
from typing import Any

from fcteach.items import Json
from fcteach.practice.forms import NO_DATE, Calendar, converted
from fcteach.practice.mentions import mentions
from fcteach.practice.offered import Offered, Parameter
from fcteach.practice.words import WORDS, Word, hints, split, terms

Values = dict[Parameter, list[Any]]  # several values for a parameter mean several calls
Chosen = dict[Parameter, list[Word]]

MAX_CALLS = 64
SURE = 3  # how gladly a parameter takes a mention of its own kind; words.json has the other kinds
AND = r"(,|(?:,|['’]s)? ?(and|or|&|vs\.?)|[、，和与及跟或比]|以及|还有)"
JOINED = re.compile(rf"(?i)[\s\0]*{AND}[\s\0]*(an? |the )?")
NEGATED = re.compile(r"(?i)\b(no|not|non|without|off|disable|false|don.t)\b|不|别|无需|关")
PREPOSITION = re.compile(r"(?i)(\b(in|at|for|to|from|of|about|near) |[在到去从])$")
TODAY = re.compile("(?i)today|tonight|今天|今晚")
COUNTS = terms("quantity count limit n num number")


@lru_cache(maxsize=500)  # each clause may ask about the whole question
def fill(
    tool: Offered, text: str, explained: frozenset[str] = frozenset(), calendar: Calendar = NO_DATE
) -> Values:
    """The parameters that the text mentions. Words in `explained` are other tools', not values."""
    filled: Values = {}
    taken: set[int] = set()
    for parameter in tool.parameters:
        if parameter.kind == "enum" and (named := choices(parameter, text, taken)):
            filled[parameter] = named
        elif parameter.kind == "boolean" and (said := switch(parameter, text)):
            filled[parameter] = said
    found, around = mentions(text, tool, explained | tool.vocabulary)
    for parameter, chosen in assign(tool, found, around).items():
        values = [converted(mention, parameter, text, calendar) for mention in chosen]
        if None not in values:
            filled[parameter] = values
        elif not TODAY.fullmatch(chosen[0].text):  # which an optional date is likely to be anyway
            filled[parameter] = []
    return {each: [has] if each.is_list and has else has for each, has in filled.items()}


def choices(parameter: Parameter, text: str, taken: set[int]) -> list[Any]:
    """The enum's values that the text names, in order. `taken` keeps two enums off one word."""
    named: dict[int, Any] = {}
    for value in sorted(parameter.schema["enum"], key=lambda each: -len(str(each))):
        wanted = {sense for word in split(str(value)) for sense in word.senses}
        spelled = re.search(rf"(?i)(?<![a-z0-9']){re.escape(str(value))}(?![a-z0-9])", text)
        if spelled and value != "":
            named.setdefault(spelled.start(), value)
        elif wanted and wanted <= hints(text):
            named.setdefault(next(w.start for w in split(text) if w.hints & wanted), value)
    several = parameter.is_list or re.search(r"(?i)\b(and|or)\b|[和与、]", text)
    places = sorted(named.keys() - taken)[: None if several else 1]
    taken.update(places)
    return [named[place] for place in places]


def switch(parameter: Parameter, text: str) -> list[bool]:
    for word in split(text):
        if word.hints & (terms(parameter.name) or parameter.words):
            return [not NEGATED.search(text, word.start - 12, word.end)]
    return [not NEGATED.search(text)] if parameter.required else []


def assign(tool: Offered, found: list[Word], text: str) -> Chosen:
    """Give each parameter its best mention, then hand on the rest of lists like "A, B and C"."""
    offers = [(appeal(tool, *pair, text), *pair) for pair in product(tool.parameters, found)]
    chosen: Chosen = {}
    spare = set(found)
    for strength, parameter, mention in sorted(offers, key=lambda offer: -offer[0]):
        if strength and parameter not in chosen and mention in spare:
            chosen[parameter] = [mention]
            spare.remove(mention)
    for mention in [*found, *reversed(found)]:
        claims = {each: claim(each, chosen, mention, text) for each in chosen if mention in spare}
        if any(claims.values()):
            chosen[max(claims, key=claims.__getitem__)].append(mention)
            spare.remove(mention)
    return {each: sorted(has, key=lambda mention: mention.start) for each, has in chosen.items()}


def appeal(tool: Offered, parameter: Parameter, mention: Word, text: str) -> float:
    """How well a mention suits a parameter. An optional parameter needs a reason to take one."""
    if not (liked := liking(parameter, mention)):
        return 0
    if mention.start == 0 and mention.kind == "name" and mention.text.istitle():
        return 0.6 * liked * parameter.required  # any first word has a capital
    # What points to both from_currency and to_currency does not tell them apart.
    rivals = [cue(each, mention, text) for each in tool.parameters if each.kind == parameter.kind]
    pointed = cue(parameter, mention, text) - (min(rivals) if rivals[1:] else 0)
    if parameter.kind == "place":
        is_led = PREPOSITION.search(text, mention.start - 10, mention.start)
        if mention.kind == "phrase" and not (is_led or pointed or 0 < text.count(" ", 0, 99) < 3):
            return 0  # lower case is a place in "in lima" and "lima weather"
        pointed += 0.5 if is_led and not rivals[1:] else 0
    if parameter.kind == "number":
        has_reason = bool(parameter.words & COUNTS)
    else:
        following = terms(" ".join(text[mention.end : mention.end + 30].split()[:1]))
        modifies = mention.kind == "name" and mention.text.isascii() and following & tool.named
        is_subject = parameter is tool.parameters[0] and liked > 1
        has_reason = is_subject or liked >= SURE or bool(modifies)  # "Thai restaurants"
    is_taken = parameter.required or has_reason or pointed >= 1
    return liked + pointed + parameter.required if is_taken else 0


def liking(parameter: Parameter, mention: Word) -> float:
    if parameter.kind == "code" and mention.kind == "name" and mention.text.isupper():
        return 2  # AAPL, PEK
    takes = {parameter.kind: SURE} | WORDS["takes"].get(parameter.kind, {})
    return float(takes.get(mention.kind, 0))


def cue(parameter: Parameter, mention: Word, text: str) -> float:
    """How strongly the words around a mention point to a parameter: "from", "3 nights"."""
    before = split(re.split("[\0,，;；]", text[max(mention.start - 30, 0) : mention.start])[-1])
    after = split("\0" + re.split("[\0,，;；]", text[mention.end : mention.end + 30])[0])
    before = [word for word in before if word.text not in ("of", "is", "a", "the", "是", "为")]
    near = [*zip(reversed(before), (2, 0.8, 0.4), strict=False)]
    if after and not PREPOSITION.match(f"{after[0].text} "):  # that belongs to the next value
        is_bound = mention.kind == "number" or after[0].text == "的"  # "3 nights", 周杰伦的
        near += zip(after, (2.5 if is_bound else 0.7, 1), strict=False)
    if re.fullmatch(r"(19|20)\d\d", mention.text):
        near.append((Word("year", 0, 0), 1))
    return sum(
        weight if word.hints & parameter.words else weight / 2
        for word, weight in near
        if word.hints & (parameter.words | parameter.described)
    )


def claim(parameter: Parameter, chosen: Chosen, mention: Word, text: str) -> float:
    """How surely a spare mention is one more value for this parameter."""
    has = chosen[parameter]
    for other in (has[0], has[-1]) if liking(parameter, mention) >= 0.5 else ():
        joint = JOINED.fullmatch(text, min(other.end, mention.end), max(other.start, mention.start))
        # "Paris, France" is one place, and "Paris, Lima and Rome" are three.
        is_pair = (
            not has[1:] and mention.start > other.start and not JOINED.match(text, mention.end)
        )
        if joint and not (
            parameter.kind == "place" != mention.kind and joint[1] == "," and is_pair
        ):
            return 10
    is_behind = len(has) < max(map(len, chosen.values()))  # "3 apples and 2 pears"
    if mention.kind == parameter.kind:
        takes_more = mention.kind != "number" or parameter.is_list or is_behind
        return cue(parameter, mention, text) // 1 + takes_more
    is_led = PREPOSITION.search(text, mention.start - 10, mention.start)
    is_place = is_led and mention.kind == "name" and parameter.kind == "place"
    return bool(is_behind and (is_place or mention.kind == has[0].kind))


def combinations(tool: Offered, values: Values) -> list[Json]:
    """The arguments of each call. Lists of one length are taken side by side."""
    columns = {each: values[each] for each in tool.parameters if each in values}
    lengths = {len(column) for column in columns.values()} - {1}
    rows: Any = product(*columns.values())
    if len(lengths) == 1:
        rows = ([each[at % len(each)] for each in columns.values()] for at in range(max(lengths)))
    calls = []
    for row in islice(rows, MAX_CALLS):
        calls.append(arguments := Json())
        for each, value in zip(columns, row, strict=True):
            (arguments.setdefault(each.parent, {}) if each.parent else arguments)[each.name] = value
    return calls
