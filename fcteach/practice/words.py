"""English and Chinese text as comparable words, by the lists here and those of tool selection.

A Chinese word in a glossary becomes its English stem, and other Chinese is compared in pairs of
characters. There is no grammar here and no learning. No lesson teaches it.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
TOOLS = HERE.with_name("tools")  # only its lists: the code beside them would load NumPy
WORDS: dict[str, Any] = {  # the file keeps each list as lines of many words
    name: " ".join(entry).split() if isinstance(entry, list) else entry
    for name, entry in json.loads((HERE / "words.json").read_bytes()).items()
}
HAN = "\u4e00-\u9fff"
NUMERAL = "[零一二两三四五六七八九十百千万]"
SMALL_TALK = re.compile(
    r"\W*((hi|hello|hey|thanks?|good \w+|bye|goodbye|ok|okay|great|cool|(how|who) are you)\b"
    r"|你好|您好|嗨|谢|多谢|再见|早上好|晚上好|好的|你是谁|$)",
    re.IGNORECASE,
)


@lru_cache(maxsize=10_000)
def stem(word: str) -> str:
    word = re.sub(r"(?<=.[^aeiou])(ies|ied|y)$", "i", word.lower())
    if word != "news":
        word = re.sub(r"(?<=.[^su])s$", "", word)
    word = re.sub(r"(?<=...)(ing|ed|e)$|(?<=.{5})ion$", "", word)
    word = re.sub(r"(?<=..)([a-z])\1$", r"\1", word)
    return word[:7]  # enough to join "similar" and "similarity"


def read_glossaries() -> dict[str, set[str]]:
    """Each line is a word that tools use, then other ways to say it. This maps those back to it."""
    usual: dict[str, set[str]] = {}
    for folder in (TOOLS, HERE):
        for line in (folder / "glossary.txt").read_text("utf-8").splitlines():
            head, *others = (stem(word.replace("_", " ")) for word in line.split())
            for other in others:
                usual.setdefault(other, set()).add(head)
    return usual


def any_of(words: Iterable[str]) -> str:
    """A pattern for the longest of these words. An underscore stands for a space."""
    ordered = sorted(words, key=len, reverse=True)
    return "|".join(re.escape(word).replace("_", " ") for word in ordered)


MEASURES = set(WORDS["measures"])  # words only after a number: 两张 is a count, 张伟 a name
LEADING = set(WORDS["leading"])  # words only before another: 能 is "can", but not in 智能的
# Selection skips single characters, such as 可, that here may be part of a value, such as 可乐.
STOP = {*re.findall(r"[a-z]+|\S{2,}", (TOOLS / "stop_words.txt").read_text("utf-8"))}
STOP |= {*WORDS["stop"], *MEASURES}
GENERIC, QUALITIES = ({*map(stem, WORDS[name])} for name in ("generic", "qualities"))
GLOSSARY = read_glossaries()
KNOWN = {it for word, heads in GLOSSARY.items() if not word.isascii() for it in heads} - QUALITIES
CHINESE = {word for word in [*STOP, *GLOSSARY, *WORDS["places"]] if not word.isascii()}
TOKEN = re.compile(
    rf"{any_of(CHINESE - MEASURES - LEADING)}|(?:{any_of(LEADING)})(?![的和，。？]|$)"
    rf"|(?:(?<=[\d\0 这那哪几每半])|(?<={NUMERAL}))(?:{any_of(MEASURES)})"
    rf"|(?P<unknown>[{HAN}])|(?i:how much (?:is|are|for)\b)|[^\W\d_{HAN}]+|[+*/^×÷%]"
)


@dataclass(frozen=True)
class Word:
    text: str
    start: int
    end: int
    kind: str = ""  # of the value that it is, if any: see `mentions`

    @property
    def is_stop(self) -> bool:
        return self.text.lower() in STOP or self.text in NUMERAL

    @property
    def senses(self) -> set[str]:
        if not is_chinese(self.text):
            return {stem(self.text)}
        pairs = {self.text[index : index + 2] for index in range(len(self.text) - 1 or 1)}
        return GLOSSARY.get(self.text) or pairs

    @property
    def hints(self) -> set[str]:
        """Its senses, and what it only suggests, as "umbrella" suggests "weather"."""
        return {head for sense in self.senses for head in GLOSSARY.get(sense, ())} | self.senses


def is_chinese(text: str) -> bool:
    return not text.isascii() and re.search(f"[{HAN}]", text) is not None


def is_small_talk(text: str) -> bool:
    return SMALL_TALK.match(text) is not None and len(terms(text)) <= 1


def split(text: str) -> list[Word]:
    """The words of a text. Chinese characters that no list knows stay together."""
    words: list[Word] = []
    unknown_until = -1
    for found in TOKEN.finditer(text):
        start = found.start()
        if found["unknown"]:
            start = words.pop().start if start == unknown_until else start
            unknown_until = found.end()
        words.append(Word(text[start : found.end()], start, found.end()))
    return words


@lru_cache(maxsize=1000)
def terms(text: str) -> frozenset[str]:
    """The senses of the words that carry meaning."""
    return frozenset(sense for word in split(text) if not word.is_stop for sense in word.senses)


@lru_cache(maxsize=1000)
def hints(text: str) -> frozenset[str]:
    return frozenset(hint for word in split(text) for hint in word.hints)
