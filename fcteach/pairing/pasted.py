"""Pasted text as data: JSON, JSON Lines, or what Python prints. It is parsed, never evaluated.

Text that cannot be read is not guessed at: the error gives the position and the cause. Lesson 2
diagnoses a list.
"""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from json import JSONDecodeError
from typing import Any

from fcteach.i18n import say

MAX_DEPTH = 100
MAX_PYTHON_CHARACTERS = 5_000_000  # A syntax tree takes far more memory than JSON does.

FENCE = re.compile(r"^[ \t]*(?:```|~~~)[\w \t+-]*$", re.MULTILINE)
PREFIX = re.compile(r"\s*(?:(?:>>>|In \[\d+\]:).*\s*)*(?:Out ?\[\d+\]:|[\w.'\"]+ *[=:：])?\s*")
FILE_NAME = re.compile(r"[^\n\[{]{1,500}\.[A-Za-z]\w{0,5}")
GAP = re.compile(r"[\s,;]*")
# A string, which is kept whole, or what Python cannot parse: an enum, a // comment, an odd space.
STRING_OR_NOISE = re.compile(
    r"""('(?:[^'\\\n]|\\.)*+'?|"(?:[^"\\\n]|\\.)*+"?)"""
    r"|<[\w.]+: ('[^'\n]*'|-?\d+)>|//.*|[\xa0\u3000]"
)
CLASS_NAME = re.compile(r"(\w+\.)*[A-Z]\w*|dict|namespace|(datetime|np)\.\w+|[\w.]+\.create")
WORDS = {"null": None, "true": True, "false": False, "nan": float("nan"), "inf": float("inf")}


def parse(text: str) -> Any:
    """The value that the text spells. Several in a row, as in JSON Lines, make a list."""
    if FILE_NAME.fullmatch(name := text.strip()):
        raise ValueError(
            say("A str is read as pasted text. To read a file, pass Path({name!r}).", name=name)
        )
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    start, end = _span(text)
    try:
        values = _values(text[start:end].rstrip())
    except JSONDecodeError as error:
        raise _unreadable(text, start + error.pos, error.msg) from None
    except (RecursionError, MemoryError):
        raise too_deep() from None
    if not values:
        raise ValueError(say("The text is empty. Paste a list of messages."))
    match values:
        case [str(quoted)] if quoted.startswith(("[", "{")):  # how Jupyter shows json.dumps(...)
            return parse(quoted)
    return values[0] if len(values) == 1 else values


def too_deep() -> ValueError:
    return ValueError(
        say("This is nested past the limit of {n} levels, or contains itself.", n=MAX_DEPTH)
    )


def _span(text: str) -> tuple[int, int]:
    """Where the data is: inside the fence if there is one, and after any prompt or name."""
    start, end = 0, len(text)
    if fences := list(FENCE.finditer(text)):
        if len(fences) > 2:
            raise ValueError(say("There are several fenced blocks. Paste the one with messages."))
        start, end = fences[0].end(), fences[1].start() if fences[1:] else end
    prefix = PREFIX.match(text, start, end)
    return prefix.end() if prefix else start, end


def _values(source: str) -> list[Any]:
    try:
        return _json_values(source)
    except JSONDecodeError as as_json:
        if len(source) > MAX_PYTHON_CHARACTERS:
            limit = say("text over {n:,} characters must be JSON", n=MAX_PYTHON_CHARACTERS)
            raise JSONDecodeError(f"{as_json.msg}; {limit}", source, as_json.pos) from None
        try:
            return _python_values(source)
        except JSONDecodeError as as_python:
            raise _likelier(as_json, as_python) from None


def _likelier(as_json: JSONDecodeError, as_python: JSONDecodeError) -> ValueError:
    """The complaint of the parser that the text was meant for: usually the one that got further."""
    if as_json.doc.startswith("'", as_json.pos):
        return as_python
    return as_json if "delimiter" in as_json.msg or as_json.pos > as_python.pos else as_python


def _json_values(source: str) -> list[Any]:
    decoder, values, position = json.JSONDecoder(), [], 0
    while position < len(source):
        value, position = decoder.raw_decode(source, position)
        values.append(value)
        position = gap.end() if (gap := GAP.match(source, position)) else position
    return values


def _python_values(source: str) -> list[Any]:
    source = STRING_OR_NOISE.sub(lambda it: (it[1] or it[2] or "").ljust(len(it[0])), source)
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(source).body
        return [_literal(node, source) for line in statements for node in _listed(line)]
    except SyntaxError as error:
        if "too many nested" in error.msg:
            raise too_deep() from None
        if "never closed" in error.msg:
            raise JSONDecodeError(error.msg, source, len(source)) from None
        lines_before = source.split("\n")[: (error.lineno or 1) - 1]
        position = sum(len(line) + 1 for line in lines_before) + (error.offset or 1) - 1
        raise JSONDecodeError(error.msg, source, position) from None
    except ValueError as error:
        raise JSONDecodeError(str(error), source, 0) from None


def _listed(statement: ast.stmt) -> Sequence[ast.AST]:
    """The values on one line, which may end in a comma."""
    if not isinstance(statement, ast.Expr | ast.Assign):
        return [statement]
    return statement.value.elts if isinstance(statement.value, ast.Tuple) else [statement.value]


def _literal(node: ast.AST | None, source: str) -> Any:
    match node:
        case ast.Constant(str(text)):  # JSON writes an emoji as two halves, which Python keeps
            return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        case ast.Constant(value) if value is not ...:
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
            return -number
        case ast.Name(word) if word in WORDS:
            return WORDS[word]
        case ast.List(elements) | ast.Tuple(elements) | ast.Set(elements):
            return [_literal(element, source) for element in elements]
        case ast.Dict(keys, values) if None not in keys:
            pairs = zip(keys, values, strict=True)
            return {str(_literal(key, source)): _literal(value, source) for key, value in pairs}
        case ast.Call(maker, args, keywords) if CLASS_NAME.fullmatch(name := ast.unparse(maker)):
            fields = {keyword.arg: _literal(keyword.value, source) for keyword in keywords}
            if args:
                fields[name] = [_literal(arg, source) for arg in args]
            return {key: value for key, value in fields.items() if value is not None}
    line, byte = getattr(node, "lineno", 1), getattr(node, "col_offset", 0)
    column = len(source.split("\n")[line - 1].encode()[:byte].decode()) + 1
    cause = say("this is a name or code, and nothing is run. Paste what print(messages) shows")
    raise SyntaxError(cause, ("", line, column, ""))


def _unreadable(text: str, position: int, cause: str) -> ValueError:
    rest = text[position : position + 30]
    if rest.startswith(("...", "…")):
        cause = say("a part was left out as '...'. Paste all of it, from print(messages)")
    elif rest.startswith(tuple("“”‘’，：［］｛｝")):
        cause = say("a curly quote or a full-width mark. Type the plain ASCII one")
    elif not text[position:].strip("`~ \n") or cause.lower().startswith("unterminated"):
        cause = say("the text stops before it is complete. Paste all of it")
    return ValueError(
        say(
            "Cannot read line {line}, column {column}, near {near!r}: {cause}.",
            line=text.count("\n", 0, position) + 1,
            column=position - text.rfind("\n", 0, position),
            near=text[max(position - 15, 0) : position] + rest,
            cause=cause,
        )
    )
