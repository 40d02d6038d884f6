"""What you can say about a tool besides its function, checked when the tool is defined.

Nothing is enforced here: the agent's guards do that, in lessons 4 to 7.
"""

import threading
from collections.abc import Callable
from dataclasses import field, fields
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError
from pydantic.dataclasses import dataclass

Seconds = Annotated[float, Field(strict=True, gt=0, le=threading.TIMEOUT_MAX)]
Names = Annotated[tuple[str, ...], BeforeValidator(lambda it: [it] if isinstance(it, str) else it)]

# Validation makes a new float of a timeout that somebody chose, so `is` tells the two apart.
DEFAULT_TIMEOUT = 30


@dataclass(eq=False, kw_only=True)
class Options:
    name: str = ""
    description: str = ""
    read_only: bool = False
    timeout: Seconds | None = DEFAULT_TIMEOUT
    cache_ttl: Seconds | None = None
    confirm: bool = False
    roles: Annotated[Names, Field(min_length=1)] | None = None
    available: Callable[[Any], bool] | None = None
    after: Names = ()
    group: str | None = None
    examples: dict[str, dict[str, Any]] = field(default_factory=dict)
    version: str | None = None
    author: str | None = None
    fallback: Callable[..., Any] | None = None
    shape: Callable[[Any], Any] | None = None
    strict: bool = False

    def _set_options(self, options: dict[str, Any]) -> None:
        if unknown := options.keys() - OPTIONS:
            raise TypeError(f"A tool has no option {min(unknown)!r}. Use {', '.join(OPTIONS)}.")
        try:
            Options.__init__(self, **options)
        except ValidationError as error:
            option, problem = str(error.errors()[0]["loc"][0]), error.errors()[0]["msg"]
            raise ValueError(f"{option} cannot be {options[option]!r}. {problem}.") from None
        if self.cache_ttl and not self.read_only:
            raise ValueError("cache_ttl needs read_only=True: a cached write would not happen.")

    def _options(self) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in OPTIONS}
        return {name: value for name, value in options.items() if value is not DEFAULT_TIMEOUT}


OPTIONS = [option.name for option in fields(Options)]
