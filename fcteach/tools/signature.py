"""Between the model's arguments and a Python call: which parameters it sees, and how they arrive.

The schema comes from type hints or is given ready-made. Lesson 3 teaches the first, 12 the second.
"""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from inspect import Parameter
from itertools import islice
from types import MethodType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import PydanticUserError, ValidationError
from pydantic.fields import FieldInfo

from fcteach.keys import SECRET_NAME
from fcteach.tools.arguments import mistake, read_arguments, refusal
from fcteach.tools.context import Context
from fcteach.tools.functions import innermost, layers
from fcteach.tools.hints import Described, describe, is_data, resolved
from fcteach.tools.schema import Schema, linked, standard

_OBJECT_KEYS = ("properties", "additionalProperties", "propertyNames")


class Signature:
    """How to call a function with values by name, and where its Context goes."""

    def __init__(self, function: Callable[..., Any]) -> None:
        written = innermost(function)
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("it is a generator, and a call has one result. Return a list.")
        parameters = list(inspect.signature(function).parameters.values())
        scope = getattr(written, "__qualname__", "").rpartition(".")[0]
        self.needs_instance = (
            bool(scope and parameters)
            and not scope.endswith("<locals>")
            and parameters[0].name in ("self", "cls")
            and not any(isinstance(layer, MethodType) for layer in layers(function))
        )
        self.parameters = {it.name: it for it in parameters[self.needs_instance :]}
        self.contexts = [it.name for it in parameters if _is_context(it.annotation, function)]
        # What a partial has fixed, such as a key or a user's id, is not the model's to change.
        fixed = [name for it in layers(function) if isinstance(it, partial) for name in it.keywords]
        self.hidden = {*self.contexts, *fixed}
        kinds = {parameter.kind for parameter in parameters}
        self.takes_any_name = Parameter.VAR_KEYWORD in kinds
        last = Parameter.VAR_POSITIONAL if Parameter.VAR_POSITIONAL in kinds else 0
        self.positional = [it for it in self.parameters.values() if it.kind <= last]

    def accepted(self, values: dict[str, Any]) -> dict[str, Any]:
        """The values that this function has a parameter for."""
        return {k: v for k, v in values.items() if self.takes_any_name or k in self.parameters}

    def call(self, function: Callable[..., Any], values: dict[str, Any], context: Context) -> Any:
        keywords: dict[str, Any] = values | dict.fromkeys(self.contexts, context)
        positional: list[Any] = []
        for parameter in self.positional:
            if parameter.kind is Parameter.VAR_POSITIONAL:
                positional.extend(keywords.pop(parameter.name, ()))
            elif parameter.name in keywords or parameter.default is not Parameter.empty:
                positional.append(keywords.pop(parameter.name, parameter.default))
        return function(*positional, **keywords)


class HintedSignature(Signature):
    """Described by type hints. The function gets real Python values: enums, dates, models."""

    def __init__(self, function: Callable[..., Any], notes: dict[str, str]) -> None:
        super().__init__(function)
        self.named: dict[str, Described] = {}
        self.others: Described | None = None
        for name, parameter in self.parameters.items():
            if name in self.hidden:
                continue
            described = _described(parameter, notes.get(name, ""), function)
            if described is None:
                self.hidden.add(name)
            elif parameter.kind is Parameter.VAR_KEYWORD:
                self.others = described
            else:
                self.named[name] = described
        self.schema: Schema = {
            "type": "object",
            "properties": {name: it.schema for name, it in self.named.items()},
            "required": [name for name, it in self.named.items() if it.default is None],
            "additionalProperties": self.others.schema if self.others else False,
        }

    def parse(self, arguments: dict[str, Any]) -> dict[str, Any]:
        given = read_arguments(arguments, self.schema, self.hidden)
        values = {n: it.default() for n, it in self.named.items() if it.default and n not in given}
        mistakes: list[str] = []
        for name, value in given.items():
            described = self.named.get(name) or self.others
            assert described, "read_arguments refuses unknown names"
            try:
                # The JSON types are right by now, so pydantic's leniency has nothing to guess.
                values[name] = described.adapter.validate_python(value, strict=False)
            except ValidationError as error:
                mistakes += [mistake((name, *it["loc"]), it["msg"]) for it in error.errors()]
        if mistakes:
            raise refusal(mistakes)
        return values


class GivenSignature(Signature):
    """Described by a JSON Schema. The function gets the JSON values that the model sent."""

    def __init__(self, function: Callable[..., Any], schema: Schema) -> None:
        from jsonschema_rs import Draft202012Validator, FancyRegexOptions
        from jsonschema_rs import ValidationError as BrokenSchema

        try:
            super().__init__(function)
        except ValueError:  # some built-in functions publish no signature
            super().__init__(lambda **arguments: None)
        schema = {"type": "object"} | standard(schema)
        # A map of names to types, with no "properties" around it, would describe nothing.
        misplaced = any(isinstance(it, dict) and "type" in it for it in schema.values())
        if schema["type"] != "object" or (misplaced and schema.keys().isdisjoint(_OBJECT_KEYS)):
            raise ValueError('its parameters belong under "properties", with "type": "object".')
        try:
            patterns = FancyRegexOptions(syntax="engine")  # as in Python, \w includes Chinese
            self.validator = Draft202012Validator(schema, offline=True, pattern_options=patterns)
        except BrokenSchema as error:
            place = ".".join(map(str, ["parameters", *error.instance_path]))
            cause = error.message.partition(" under any of")[0]  # the rest is about the library
            raise ValueError(f"{place} is not JSON Schema: {cause}.") from None
        self.schema = linked(schema)
        properties = self.schema.get("properties", {})
        if taken := properties.keys() & self.contexts:
            raise ValueError(f"{taken} is a Context, so it cannot be in the schema.")
        # An invented name would end as a TypeError in the function, which the model cannot mend.
        if "properties" in self.schema and not self.schema.keys() & {"anyOf", "oneOf", "if"}:
            self.schema.setdefault("additionalProperties", False)
        self.hidden -= properties.keys()

    def parse(self, arguments: dict[str, Any]) -> dict[str, Any]:
        values = read_arguments(arguments, self.schema, self.hidden)
        try:
            if self.validator.is_valid(values):
                return values
        except (
            ValueError
        ) as error:  # your own code passed a date, or something else that is no JSON
            raise refusal([mistake((), f"only JSON values fit this tool ({error})")]) from None
        errors = map(_cause, islice(self.validator.iter_errors(values), 100))
        raise refusal([mistake(tuple(it.instance_path), it.message) for it in errors])


def _cause(error: Any) -> Any:
    """For a union the library says only that nothing fits. Ask a branch of the right type why."""
    inner = (it for branch in getattr(error.kind, "context", ()) for it in branch)
    return next((_cause(it) for it in inner if it.kind.name != "type"), error)


def _is_context(hint: Any, function: Any) -> bool:
    with suppress(Exception):  # a hint that cannot be read is reported where it is described
        hint = resolved(hint, function)
    if get_origin(hint) is Annotated:
        return _is_context(get_args(hint)[0], function)
    if get_origin(hint) in (Union, UnionType):
        return any(_is_context(choice, function) for choice in get_args(hint))
    return isinstance(hint, type) and issubclass(hint, Context)


def _described(parameter: Parameter, note: str, function: Any) -> Described | None:
    """None for a parameter such as `db=connection`, which only your own code could supply."""
    default = parameter.default
    holds_an_object = not (
        default is Parameter.empty or isinstance(default, float | FieldInfo) or is_data(default)
    )
    try:
        hint = resolved(parameter.annotation, function)
        if parameter.kind is Parameter.VAR_POSITIONAL:
            hint, default = list[hint], []  # type: ignore[valid-type]
        described = describe(hint, default, note, function)
    except (PydanticUserError, NameError, AttributeError, SyntaxError, TypeError) as error:
        if holds_an_object and isinstance(error, PydanticUserError):
            return None
        cause = str(error).splitlines()[0].split(". ")[0]
        raise TypeError(
            f"its parameter {parameter.name!r} cannot be described ({cause}). Give it a type that"
            " JSON can carry, fix it with functools.partial, or pass it in fc.Context's state."
        ) from error
    if isinstance(described.schema.get("default"), str) and SECRET_NAME.search(parameter.name):
        del described.schema["default"]  # it would go to the provider with every request
    return None if holds_an_object and hint is Any else described
