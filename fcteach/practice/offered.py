"""A tool as the practice model reads it: its words, and the kind of value each parameter takes.

Of JSON Schema it reads types, choices, references and unions. Bounds are the tool's to check. No
lesson teaches it.
"""

import json
import re
from functools import lru_cache
from typing import Any

from pydantic.alias_generators import to_snake

from fcteach.items import Json
from fcteach.practice.words import GENERIC, GLOSSARY, WORDS, Word, hints, split, stem, terms

NAME_WEIGHT, DESCRIPTION_WEIGHT, CHOICE_WEIGHT, WEAK_WEIGHT = 3.0, 1.0, 0.65, 0.3
CHINESE_WEIGHT = 2.0  # names cannot be Chinese, so a Chinese description has to do their work
HINT_FACTOR = 0.6
KINDS: dict[str, set[str]] = {
    kind: {*map(stem, words.split())} for kind, words in WORDS["kinds"].items()
}
ACTIONS, LOOKING, TITLES = ({*map(stem, WORDS[it])} for it in ("actions", "looking", "titles"))
ALSO_NOUNS = {"order", "book", "post", "schedul"}
EXAMPLES = re.compile(r"(?i)(\b(for example|e\.g\.|such as|examples?:)|例如|比如|示例|[，（(]如).*")


class Parameter:
    """One of a tool's own, or a field of the object that the tool takes as `parent`."""

    def __init__(self, name: str, schema: Json, root: Json, required: bool, parent: str) -> None:
        self.name, self.required, self.parent = name, required, parent
        self.is_list = schema.get("type") == "array"
        each_item = {"type": None} | plain(schema.get("items"), root) if self.is_list else {}
        self.schema: Json = schema | each_item
        self.words = {*name_stems(name), *terms(name)}
        self.described = terms(EXAMPLES.sub("", schema.get("description") or ""))
        self.kind = self._kind()

    def _kind(self) -> str:
        if self.schema.get("enum"):
            return "enum"
        if self.schema.get("type") not in (None, "string"):
            return str(self.schema["type"]).replace("integer", "number")
        for clues in (terms(str(self.schema.get("format"))), self.words, self.described):
            for kind, signs in KINDS.items():
                if clues & signs and not (kind == "code" and stem("name") in clues):
                    return kind
        return "other"

    def __str__(self) -> str:
        name = f"{self.parent}.{self.name}" if self.parent else self.name
        return f"{name} (YYYY-MM-DD)" if self.kind == "date" else name


class Offered:
    def __init__(self, function: Json) -> None:
        self.name: str = function["name"]
        self.description: str = function.get("description") or ""
        schema = function.get("parameters") or {}
        self.parameters = read_parameters(schema, schema)
        self.required = [each for each in self.parameters if each.required]
        self.verb = action_in(name_stems(self.name))
        self.summary = EXAMPLES.sub("", self.description)
        # A Chinese description starts with its verb, often of one character, as in 借书 and 喂猫.
        self.opening = {*self.description[:1]}.intersection(WORDS["verbs"])

        self.named, self.described = terms(to_snake(self.name)), terms(self.summary)
        self.inputs = {word for each in self.parameters for word in each.words}
        self.takes_title = bool(TITLES & (self.inputs | self.named - {self.verb}))
        self.topics = (self.named | (self.described - self.inputs)) - GENERIC
        choices = terms(str([each.schema.get("enum", []) for each in self.parameters]))
        explanations = {word for each in self.parameters for word in each.described}
        self.vocabulary = self.named | self.described | self.inputs | explanations | choices
        chinese = [word for word in self.topics if len(word) > 1 and not word.isascii()]
        self.weights = (
            dict.fromkeys(self.vocabulary, WEAK_WEIGHT)
            | dict.fromkeys(choices, CHOICE_WEIGHT)
            | dict.fromkeys(self.topics, DESCRIPTION_WEIGHT)
            | dict.fromkeys(chinese, CHINESE_WEIGHT)
            | dict.fromkeys(self.named - GENERIC or self.named, NAME_WEIGHT)
        )

    def score(self, text: str) -> float:
        shared = sorted(hints(text) & self.weights.keys())
        total = sum(self.weights[w] * (1 if w in terms(text) else HINT_FACTOR) for w in shared)
        words = split(text) if self.opening and text[1:2].isalnum() else []  # a lone 喂 is "hello"
        return total + any(map(self.is_opening, words))

    def is_opening(self, word: Word) -> bool:
        """Whether a word holds the description's verb, and is no other word that we know."""
        is_other = word.is_stop or (word.text in GLOSSARY and not word.senses & self.described)
        return not is_other and not self.opening.isdisjoint(word.text)


@lru_cache(maxsize=2000)
def offered(function: bytes) -> Offered:
    """From JSON, because every request of a conversation repeats the same tools."""
    return Offered(json.loads(function))


def name_stems(name: str) -> list[str]:
    return [stem(part) for part in to_snake(name).split("_")]


def action_in(parts: list[str]) -> str | None:
    """The verb of cancel_order and of order_pizza. There is none in get_refund or order_status."""
    verbs = ACTIONS - ALSO_NOUNS if LOOKING.intersection(parts) else ACTIONS
    return next((each for each in parts if each in verbs and parts[0] not in LOOKING), None)


def read_parameters(schema: Json, root: Json, parent: str = "") -> list[Parameter]:
    parameters = []
    for name, given in schema.get("properties", {}).items():
        own, required = plain(given, root), name in schema.get("required", [])
        if own.get("properties") and required and not parent:
            parameters += read_parameters(own, root, name)
        else:
            parameters.append(Parameter(name, own, root, required, parent))
    return parameters


def plain(schema: Any, root: Json) -> Json:
    """A schema with its reference followed and the first real branch of a union chosen."""
    if not isinstance(schema, dict):
        return {}
    target = root.get("$defs", {}).get(schema.get("$ref", "").rpartition("/")[2])
    branch = next((each for each in schema.get("anyOf", []) if each.get("type") != "null"), None)
    merged = (target if isinstance(target, dict) else plain(branch, root)) | schema
    if isinstance(merged.get("type"), list):
        merged["type"] = next((each for each in merged["type"] if each != "null"), None)
    return merged | ({"enum": [merged["const"]]} if "const" in merged else {})
