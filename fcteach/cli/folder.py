"""The learner's working folder: a copy of the lessons that an upgrade refreshes.

An edited file is never replaced or merged. A small manifest remembers what was handed out. No
lesson teaches it.
"""

import hashlib
import json
import time
from pathlib import Path

from fcteach import storage
from fcteach.cli import show
from fcteach.course import CHECKOUT, LESSONS
from fcteach.i18n import say

MANIFEST = ".fcteach-lessons.json"


def default_folder() -> Path:
    here = Path.cwd()
    return here if (here / MANIFEST).exists() else (CHECKOUT or here) / "my-lessons"


def lesson_names(lessons: Path) -> list[str]:
    files = (path.relative_to(lessons) for path in lessons.rglob("*") if path.is_file())
    return sorted(
        path.as_posix()
        for path in files
        if path.parts[0] != "source" and not any(p.startswith((".", "__")) for p in path.parts)
    )


def digests(content: bytes) -> dict[str, str]:
    """Of the whole file, and of what a person typed: running a notebook changes only the first."""
    try:
        cells = [
            (cell["cell_type"], "".join(cell["source"])) for cell in json.loads(content)["cells"]
        ]
        typed = json.dumps([(kind, source) for kind, source in cells if source.strip()]).encode()
    except (ValueError, LookupError, TypeError):
        typed = content  # not a notebook
    return {"file": hashlib.sha256(content).hexdigest(), "typed": hashlib.sha256(typed).hexdigest()}


def put(target: Path, content: bytes) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    storage.put(target, content)  # half a lesson would look like the learner's edit


def read_manifest(path: Path) -> dict[str, dict[str, str]]:
    try:
        files = storage.read(path, "lessons", 1).get("files") if path.exists() else {}
        return storage.parsed(files, dict[str, dict[str, str]], str(path))
    except ValueError as error:
        fix = say("Delete {path} to go on. No lesson is lost by that.", path=path)
        raise ValueError(f"{error}\n{fix}") from None


def copy_lessons(folder: Path, lessons: Path = LESSONS) -> None:
    if folder.is_relative_to(lessons):
        raise ValueError(say("{folder} holds the originals. Name another folder.", folder=folder))
    folder.mkdir(parents=True, exist_ok=True)
    handed_out = read_manifest(folder / MANIFEST)
    earlier = folder / "earlier" / time.strftime("%Y-%m-%d-%H%M%S")

    for name in lesson_names(lessons):
        target, content = folder / name, (lessons / name).read_bytes()
        new, old = digests(content), handed_out.get(name, {})
        theirs = digests(target.read_bytes()) if target.exists() else None
        if theirs is None or theirs == old != new:
            put(target, content)
        elif theirs["typed"] == new["typed"]:
            pass  # up to date, perhaps with their own outputs
        elif theirs["typed"] == old.get("typed"):
            # Run but not edited. Its outputs may have cost money, so they stay too.
            put(earlier / name, target.read_bytes())
            put(target, content)
            show(say("Refreshed {name}. Your outputs are in {folder}.", name=name, folder=earlier))
        else:
            if old.get("typed") != new["typed"]:
                show(say("Kept your {name}. Rename it to get the new edition too.", name=name))
            continue
        handed_out[name] = new
    storage.write(folder / MANIFEST, "lessons", 1, {"files": handed_out})
