"""The values that a question mentions, each as a `Word` with a kind.

First come those that have a form. The words left over, which no tool explains, are names if they
have a capital or are unknown Chinese, and otherwise phrases. It knows no grammar, and no lesson
teaches it.
"""

import re
from collections.abc import Iterator, Set
from dataclasses import replace
from itertools import groupby

from fcteach.practice.forms import PATTERNS
from fcteach.practice.offered import Offered
from fcteach.practice.words import GENERIC, GLOSSARY, WORDS, Word, is_chinese, split, stem

# Elsewhere these are ordinary words: "French" in "French toast", "北京" in "北京烤鸭".
ONLY_IF_WANTED = {"text", "expression", "currency", "language", "place", "path"}
ENDINGS = set(WORDS["endings"])  # of names, as in "Bondi Beach" and 朝阳公园
UNITS = {*map(stem, WORDS["units"])}
SYLLABLES = set(WORDS["syllables"])  # small words that names hold too, as 凯里 holds 里
INSIDE_PHRASE = re.compile(
    r"[ '’&./_-]?| (of|the|of the|a|de|del|van|von) |的|(?<=St|Dr|Mr|Mt)\. | [dl]['’]"
)
INSIDE_TITLE = re.compile(r" (and|with|in|on|to|for|at|from) (the|an?) ")
NAME_MAY_START = re.compile(r"(^|[^\w\0]|[和与跟的在到去从下看查询问买订是])$")
ONE_CHARACTER_NAME = re.compile(r"(?a)\W[的和、]")  # as in 猫和狗的叫声
# "Luigi's" and "Joe's Diner" are names, and "Ann's balance" is Ann's.
OWNS_NOTHING = re.compile(r"['’]s(?! (?!(for|at|in|on|to|with|and(?! \w+['’]s))\b)[a-z])\b")


def blanked(text: str, start: int, end: int) -> str:
    return text[:start] + "\0" * (end - start) + text[end:]


def mentions(text: str, tool: Offered, explained: Set[str]) -> tuple[list[Word], str]:
    """What the text offers to a tool's parameters, and the text around the values with a form."""
    wanted, found = [each.kind for each in tool.parameters], []
    for kind, pattern in PATTERNS.items():
        for match in pattern.finditer(text) if kind in wanted or kind not in ONLY_IF_WANTED else ():
            if "\0" not in match[0]:
                found.append(Word(match[match.lastindex or 0], *match.span(), kind))
                text = blanked(text, *match.span())
    found += [piece for word in split(text) for piece in pieces(word, text, tool, explained)]

    joined: list[Word] = []
    for word in sorted(found, key=lambda each: each.start):
        while joined and (joint := joint_kind(joined[-1], word, text, tool)):
            last = joined.pop()
            whole = last.text + text[last.end : word.start] + word.text
            word = Word(whole, last.start, word.end, joint)
        joined.append(word)
    return [each for each in joined if is_value(each, text, tool)], text


def is_value(word: Word, text: str, tool: Offered) -> bool:
    if word.kind == "name" and is_chinese(word.text):
        is_whole = len(word.text) > 1 or bool(ONE_CHARACTER_NAME.match(text, word.start))
        return is_whole and word.text not in tool.summary
    is_whole = len(word.text) > 1 or word.text.isupper() or word.kind == "number"
    return is_whole and word.kind not in ("part", "syllable")


def pieces(word: Word, text: str, tool: Offered, explained: Set[str]) -> Iterator[Word]:
    """What a word may add to a value. A tool's own word can only be a "part" of a longer one."""
    if stem(word.text) in UNITS and text[: word.start].rstrip(" -°").endswith("\0"):
        return  # it belongs to the number before it
    if word.text in SYLLABLES or OWNS_NOTHING.match(text, word.start - 1):
        yield replace(word, kind="syllable")
        return
    if is_chinese(word.text) and not word.is_stop and word.text not in GLOSSARY:
        places = range(word.start, word.end)
        covered = {at + step for at in places if text[at : at + 2] in explained for step in (0, 1)}
        covered |= {at for at in places if text[at] in tool.opening}
        for run in [[*run] for _, run in groupby(places, covered.__contains__)]:
            piece = Word(text[run[0] : run[-1] + 1], run[0], run[-1] + 1, "name")
            if run[0] not in covered:
                yield piece
            elif piece.text in ENDINGS:
                yield replace(piece, kind="part")
        return
    mid_sentence = re.fullmatch(r"[\w,] ", text[max(word.start - 2, 0) : word.start])
    is_title = mid_sentence and word.text.istitle() and word.text != "I"
    meant = word.senses if word.text.isupper() else word.hints  # USD is a hint and a value
    is_plain = word.is_stop or word.senses & GENERIC or meant & (explained - GENERIC)
    if word.is_stop and text[:100].istitle() and not tool.takes_title:  # as in "Weather In Oslo"
        return
    if is_title and not word.senses & explained:
        yield replace(word, kind="name")
    elif word.text.isalpha() and not is_plain:
        # 开 is "open", or the start of 开普敦.
        is_name = word.text != word.text.lower() or (is_chinese(word.text) and len(word.text) == 1)
        yield replace(word, kind="name" if is_name else "phrase")
    elif word.text.lower() in ENDINGS or (is_title and not word.senses & tool.named - tool.inputs):
        yield replace(word, kind="part")


def joint_kind(first: Word, second: Word, text: str, tool: Offered) -> str | None:
    """The kind of value that two neighbours make together, if they belong together."""
    wanted, between = [each.kind for each in tool.parameters], text[first.end : second.start]
    glue = INSIDE_PHRASE.fullmatch(text, first.end, second.start)
    is_close = glue and glue[0] in ("", " ")
    match first.kind, second.kind:
        case "name", "syllable" if second.text == "s" or not between:  # Luigi's, 拼多多, 凯里
            ends = ["s", first.text[-1], *(WORDS["place_endings"] if "place" in wanted else ())]
            return "name" if second.text in ends or not first.text[1:] else None
        case "syllable", "name" if not between:  # 比 is a word only after a name, not in 比亚迪
            opens = first.text in WORDS["initials"] and NAME_MAY_START.search(text, 0, first.start)
            return "name" if opens or first.text.isnumeric() or not second.text[1:] else None
        case "name", "name" if tool.takes_title and INSIDE_TITLE.fullmatch(between):
            return "name"
        case "name" | "phrase", "part" if is_close:  # but "lima station" is a station in Lima
            return first.kind if second.text.istitle() or "place" not in wanted else None
        case "part", "name" if is_close and first.text.istitle():  # "Lake Tahoe"
            return "name"
        case "name", "number" if is_close and "number" not in wanted:  # "iPhone 15"
            return "name" if first.start and second.text.isdecimal() else None
        case "name" | "phrase", "name" | "phrase" if glue:
            if glue[0] == "的" and wanted.count("other") + wanted.count("text") > 1:
                return None  # 李明的数学 is two values if there are two parameters to take them
            if first.kind == second.kind:
                return first.kind
            return None if "place" in wanted else "phrase"
    return None
