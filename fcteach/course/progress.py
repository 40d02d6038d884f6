"""Which exercises have been passed: one small file in the learner's folder, for both editions.

A pass is never taken back. Delete the file to start again. The start page shows it. Every lesson
adds to it.
"""

import json
import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from fcteach import storage
from fcteach.i18n import say

FILE, VERSION = "fcteach-progress.json", 1
NUMBER = r"\d+\.\d+"

saving = True  # the solutions turn this off


def folder() -> Path:
    """The folder of the English lessons. A kernel in `zh/` or `solutions/` is one level down."""
    here = Path.cwd()
    return here.parent if (here.parent / "00_start.ipynb").exists() else here


def passed() -> set[str]:
    """Read as text, so that whatever is left of a damaged file still counts."""
    path = folder() / FILE
    text = path.read_text("utf-8", "replace").replace("\0", "") if path.exists() else ""
    return set(re.findall(f'"({NUMBER})"', text))


def record(number: str) -> None:
    if not saving:
        return
    path = folder() / FILE
    with one_kernel_at_a_time():
        numbers = sorted(passed() | {number})
        if path.exists() and is_damaged(path):
            path.replace(path.with_suffix(f".damaged-{time.time_ns()}"))
        storage.write(path, "progress", VERSION, {"passed": numbers})


def is_damaged(path: Path) -> bool:
    """A file from a newer fcteach is not damaged: `storage` refuses to write over it."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        storage.read(path, "progress", json.loads(path.read_bytes())["version"])
        return False
    return True


@contextmanager
def one_kernel_at_a_time() -> Iterator[None]:
    # SQLite's file lock works on every system, and is let go if the kernel dies.
    try:
        with closing(sqlite3.connect(folder() / ".fcteach-progress.lock", timeout=10)) as lock:
            lock.execute("BEGIN EXCLUSIVE")
            yield
    except sqlite3.Error as error:
        raise OSError(f"{folder()} cannot be written to ({error}).") from None


def show() -> None:
    """Print each lesson in the folder with its exercises."""
    done = passed()
    if not done:
        print(say("No exercise passed yet. Run this cell again when you have done one."))
        return
    for lesson in sorted(folder().glob("[0-9][0-9]_*.ipynb")):
        text = lesson.read_text("utf-8", "replace")
        if numbers := sorted(set(re.findall(rf'fc\.exercise\(\\"({NUMBER})', text))):
            marks = "  ".join(f"{'✓' if each in done else '○'} {each:4}" for each in numbers)
            print(f"{lesson.stem:26}{marks}".rstrip())
