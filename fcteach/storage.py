"""Versioned JSON files, written atomically: conversations, recordings and progress.

What goes inside each is up to its owner. `docs/formats.md` describes them. No lesson teaches it.
"""

import json
import os
import uuid
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from fcteach.keys import masked

FilePath = str | os.PathLike[str]
Content = TypeVar("Content")

ENDING = b"\n ]\n}"

adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def write(path: FilePath, kind: str, version: int, content: dict[str, Any]) -> None:
    """Replace the file whole or not at all, and only if it is a readable file of this kind."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {target.parent}. Make it, then save again.")
    if target.exists() and target.stat().st_size:
        read(target, kind, version)
    document = {"format": f"fcteach.{kind}", "version": version, **content}
    put(target, masked(to_json(document, indent=1).decode()).encode())


def append(target: Path, item: object) -> int:
    """Add to the list that a file from `write` ends in, and return the file's new size.

    Writing it all again for each item would grow as the square. The list must not be empty.
    """
    with target.open("r+b", buffering=0) as file:
        end = file.seek(-len(ENDING), os.SEEK_END)
        added = b",\n" + masked(to_json(item, indent=1).decode()).encode() + ENDING
        try:
            if file.write(added) < len(added):
                raise OSError(f"The disk is full, so nothing was added to {target}.")
        except OSError:
            file.truncate(end + len(ENDING))
            file.seek(end)
            file.write(ENDING)
            raise
        os.fsync(file.fileno())
        return file.tell()


def put(target: Path, content: bytes) -> None:
    """Write whole or not at all."""
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def read(path: FilePath, kind: str, version: int) -> dict[str, Any]:
    try:
        document = json.loads(Path(path).expanduser().read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{path} is damaged or is not JSON ({error}). Restore it or use another file."
        ) from None
    return checked(document, kind, version, name=str(path))


def checked(document: Any, kind: str, version: int, name: str) -> dict[str, Any]:
    """The document, if it is of this kind and no newer than `version`."""
    if not isinstance(document, dict) or document.get("format") != f"fcteach.{kind}":
        raise ValueError(f"{name} is not an fcteach {kind} file. Use another file.")
    found = document.get("version")
    if type(found) is not int or found < 1:
        raise ValueError(f"{name} is damaged: its version is {found!r}. Use another file.")
    if found > version:
        raise ValueError(
            f"{name} has format version {found}, which is newer than this fcteach reads "
            f"({version}). Upgrade fcteach."
        )
    return document


def parsed(document: Any, shape: type[Content], name: str) -> Content:
    try:
        content: Content = adapter(shape).validate_python(document)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise ValueError(f"{name} is damaged at {place}: {first['msg']}. Restore it.") from None
    return content
