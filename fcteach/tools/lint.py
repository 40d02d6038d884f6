"""Finding descriptions that are missing, vague, overlapping or bloated. Lesson 3 shows the cost.

These are rules of thumb about words. Only an eval on a real model shows that a description works.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from fcteach.i18n import say
from fcteach.text import estimate_tokens
from fcteach.tools.errors import ToolError
from fcteach.tools.schema import Schema, branches_of
from fcteach.tools.tool import Tool

MAX_DESCRIPTION_TOKENS, MAX_PARAMETER_TOKENS = 340, 170  # about 1,000 and 500 English letters
SAME_WORDS = 0.8  # of the words in either of two tools, the share that is in both
MOST_COMPARED = 40  # rare words; a description with more than this is reported as bloated

_FILLER = re.compile(
    r"\b(?:a|an|the|of|for|in|on|at|to|and|or|by|with|from|is|it|its|this|that|some|any|given"
    r"|specified|specific|provided|please|use|used|when|you|need|needed|as|about)\b|[的了和与及或]"
)
_GENERIC = re.compile(
    r"\b(?:get|fetch|retrieve|return|look|up|process|handle|manage|do|doe|perform|run|execute|data"
    r"|info|information|input|output|result|value|thing|stuff|something|user|request|task|operation"
    r"|variou|tool|function|helper|utility|useful|todo|param|parameter|arg|argument|payload|obj"
    r"|object)(?:e?s)?\b"
    r"|获取|查询|返回|处理|管理|执行|进行|数据|信息|输入|输出|结果|内容|用户|请求|任务|操作|相关|各种"
    r"|一些|一个|这个|指定|工具|函数|用于|用来|参数"
)
_READING = re.compile(
    r"\b(?:get|fetch|retrieve|return|look|up|find|search|show|data|info|information)(?:e?s)?\b"
    r"|获取|查询|查找|查看|搜索|返回|数据|信息|指定|某个|一个"
)
# A Chinese word is about two characters.
_WORD = re.compile(r"[\u3400-\u9fff]{1,2}|[^\W_\u3400-\u9fff]+")


@dataclass(frozen=True)
class Finding:
    tool: str
    rule: str  # missing, vague, bloated, overlapping, untyped, example or after
    message: str
    parameter: str | None = None

    def __str__(self) -> str:
        place = f"{self.tool}({self.parameter})" if self.parameter else self.tool
        return f"{place}: {self.message}"


class Findings(list[Finding]):
    def __repr__(self) -> str:
        return "\n".join(map(str, self)) or say("Lint found nothing to mend.")


def lint(tools: list[Tool]) -> Findings:
    findings = Findings()
    known = {name for tool in tools for name in (tool.name, tool.wire_name)}
    for tool in tools:
        findings += (Finding(tool.name, *it) for it in _of_tool(tool, known))
        for name, node in tool.signature.schema.get("properties", {}).items():
            findings += (Finding(tool.name, *it, name) for it in _of_parameter(node or {}))
    findings += _overlaps(tools)
    return findings


def _words(text: str) -> list[str]:
    return _WORD.findall(_FILLER.sub(" ", text.lower()))


def _telling_words(text: str) -> list[str]:
    return _words(_GENERIC.sub(" ", text.lower()))


def _of_tool(tool: Tool, known: set[str]) -> Iterator[tuple[str, str]]:
    text = tool.description
    if not text.strip():
        yield "missing", say("No description. Add a docstring: what it does, and when to use it.")
    elif len(_words(text)) < 3 or (len(_telling_words(text)) < 2 and len(_words(text)) < 8):
        advice = say(
            '"{text}" is vague. Say what it acts on, what it returns and when to use it.', text=text
        )
        yield "vague", advice
    elif estimate_tokens(text) > MAX_DESCRIPTION_TOKENS:
        yield "bloated", _too_long(text)
    for sentence, arguments in tool.examples.items():
        try:
            tool.parse(dict(arguments))
        except ToolError as error:
            advice = say(
                'Correct the example "{text}", or the model will copy it. {error}',
                text=sentence,
                error=error,
            )
            yield "example", advice
    for name in (name for name in tool.after if name not in known):
        advice = say(
            "after= names {name}, which is not in this toolbox. Check the spelling.", name=name
        )
        yield "after", advice


def _of_parameter(node: Schema) -> Iterator[tuple[str, str]]:
    text = node.get("description", "")
    parts = [node, *branches_of(node), node.get("items") or {}]
    explains_itself = any(
        it.keys() & {"enum", "const", "format", "properties", "examples"} for it in parts
    )
    if not text.strip() and not explains_itself:
        yield "missing", say("No description. Under Args:, say what it means and give an example.")
    elif not _telling_words(text) and len(_words(text)) < 3 and not explains_itself:
        yield "vague", say('"{text}" is vague. Say what it means and give an example.', text=text)
    elif estimate_tokens(text) > MAX_PARAMETER_TOKENS:
        yield "bloated", _too_long(text)
    if not node.keys() & {"type", "enum", "const", "anyOf", "oneOf", "properties"}:
        yield "untyped", say("No type, so any value gets through. Add a type hint.")


def _too_long(text: str) -> str:
    return say(
        "The description costs about {tokens} tokens in every request. Keep what helps to choose"
        " and call the tool.",
        tokens=estimate_tokens(text),
    )


def _overlaps(tools: list[Tool]) -> Iterator[Finding]:
    meanings = {tool: _meaning(tool.description) for tool in tools}
    frequency = Counter(word for meaning in meanings.values() for word in meaning)
    earlier: dict[tuple[str, ...], list[Tool]] = defaultdict(list)
    for tool, meaning in meanings.items():
        # Two sets this alike must share two of their rarest words, so few of them are compared.
        rarest = sorted(meaning, key=lambda word: (frequency[word], word))
        rarest = rarest[: min(round(len(meaning) * (1 - SAME_WORDS)) + 2, MOST_COMPARED)]
        keys = [*combinations(rarest, 2 if rarest[1:] else 1)]
        for other in (other for key in keys for other in earlier[key]):
            if len(meaning & meanings[other]) >= SAME_WORDS * len(meaning | meanings[other]):
                advice = say(
                    "Reads almost like {other}. Merge the two, or say in each when to use which.",
                    other=other.name,
                )
                yield Finding(tool.name, "overlapping", advice)
                break
        for key in keys:
            earlier[key].append(tool)


def _meaning(description: str) -> set[str]:
    # "Celsius to Fahrenheit" and "Fahrenheit to Celsius" have the same words, but do not overlap.
    directed = re.sub(r"\b(?:to|into) (?!an? |the )(?=\w)", "to", description.lower())
    directed = re.sub("[为成到](?=[\u3400-\u9fff])", " 至", directed)
    return {word.removesuffix("s") for word in _words(_READING.sub(" ", directed))}
