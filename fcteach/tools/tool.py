"""A tool is a function, a description of it for the model, and options for the guards.

Lesson 3 builds one. Reading a signature is in signature.py; running a call is the agent's job.
"""

import copy
from collections.abc import Callable, Mapping
from functools import partial, update_wrapper
from types import MethodType
from typing import Any, overload

from fcteach.text import as_json, estimate_tokens
from fcteach.tools.context import Context
from fcteach.tools.functions import documentation, layers, name_of
from fcteach.tools.options import DEFAULT_TIMEOUT, Options
from fcteach.tools.portable import for_the_wire, legal_name
from fcteach.tools.schema import Schema
from fcteach.tools.signature import GivenSignature, HintedSignature, Signature
from fcteach.tools.sqlite import holds_connection


class Tool(Options):
    given: Schema | None  # the JSON Schema it was made from, if not from type hints

    def __init__(
        self, function: Callable[..., Any], parameters: Schema | None = None, **options: Any
    ) -> None:
        if not callable(function):
            raise TypeError(f"A tool is made from a function, not {function!r}.")
        # A partial or a wrapper of a tool must not shed its `confirm` or `roles`.
        if inner := next((layer for layer in layers(function) if isinstance(layer, Tool)), None):
            options = inner._options() | options
            parameters = inner.given if parameters is None else parameters
        self._set_options(options)
        update_wrapper(self, function, updated=())

        summary, notes = documentation(function)
        self.function = function
        self.given = parameters
        self.name = self.name or name_of(function)
        self.wire_name = legal_name(self.name)
        self.description = options.get("description", summary)
        try:
            self.signature = (
                HintedSignature(function, notes)
                if parameters is None
                else GivenSignature(function, parameters)
            )
            self.parameters = for_the_wire(self.signature.schema, self.strict)
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"{self.name} cannot be a tool: {error}") from error
        self.schema = self._wrapped_schema()
        self.tokens = estimate_tokens(self.schema)

    @classmethod
    def from_schema(
        cls, schema: Mapping[str, Any], function: Callable[..., Any], **options: Any
    ) -> "Tool":
        """A tool from `{"name", "description", "parameters"}`, bare or in its wrapper."""
        bare = schema.get("function", schema) if isinstance(schema, Mapping) else None
        if not isinstance(bare, Mapping) or not bare.get("name"):
            raise ValueError('A tool schema is a dict of "name", "description" and "parameters".')
        if misplaced := bare.keys() & {"properties", "input_schema", "inputSchema"}:
            raise ValueError(f'{bare["name"]}: put the schema under "parameters", not {misplaced}.')
        stated = {key: bare[key] for key in ("name", "description", "strict") if bare.get(key)}
        return cls(function, bare.get("parameters") or {"properties": {}}, **stated | options)

    def parse(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The model's arguments as Python values, or a ToolError that says what to correct."""
        return self.signature.parse(arguments)

    def invoke(
        self, values: dict[str, Any], context: Context, function: Callable[..., Any] | None = None
    ) -> Any:
        """Call the function with parsed values, or call `function` (the fallback) in its place."""
        if function is None or function is self.function:
            return self.signature.call(self.function, values, context)
        other = Signature(function)
        return other.call(function, other.accepted(values), context)

    def timeout_for(self, state: object) -> float | None:
        """Seconds to wait for a call. None means that it must run on the caller's thread."""
        if self.timeout is not DEFAULT_TIMEOUT:
            return self.timeout
        state = state if self.signature.contexts or self.fallback else None
        return None if holds_connection(self.function, self.fallback, state) else self.timeout

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> "Tool":
        """Declared in a class, a tool binds to each instance as a method does."""
        if instance is None or not self.signature.needs_instance:
            return self
        bound = copy.copy(self)
        bound.function = vars(bound)["__wrapped__"] = MethodType(self.function, instance)
        if self.fallback and Signature(self.fallback).needs_instance:
            bound.fallback = MethodType(self.fallback, instance)
        bound.signature = copy.copy(self.signature)
        bound.signature.needs_instance = False
        return bound

    def __repr__(self) -> str:
        return f"<tool {self.name}({', '.join(self.parameters['properties'])})>"

    def _wrapped_schema(self) -> Schema:
        # An alias can hide what the name meant, so the model is told the real one.
        lines = [] if self.wire_name == self.name else [f"({self.name})"]
        lines.append(self.description)
        for sentence, arguments in self.examples.items():
            lines.append(f"Example: {as_json(sentence)} -> {as_json(arguments)}")
        function = {
            "name": self.wire_name,
            "description": "\n".join(lines).strip(),
            "parameters": self.parameters,
        }
        strict = {"strict": True} if self.strict else {}
        return {"type": "function", "function": function | strict}


@overload
def tool(function: Callable[..., Any], /, **options: Any) -> Tool: ...
@overload
def tool(**options: Any) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Make a function a tool: `@tool`, or with options, `@tool(read_only=True)`."""
    return partial(Tool, **options) if function is None else Tool(function, **options)
