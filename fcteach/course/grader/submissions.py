"""Grading a folder of submitted loops into a table, for a teacher.

Each file runs in a process of its own, without the teacher's environment. That is no sandbox: the
code can still read the teacher's files. See docs/teaching.md. No lesson uses it.
"""

import ast
import codeop
import csv
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from fcteach.course.exercises import described
from fcteach.course.grader import grade
from fcteach.course.grader.scenarios import scenarios
from fcteach.course.waiting import with_progress
from fcteach.course.watchdog import after, run_until
from fcteach.i18n import language, say
from fcteach.storage import FilePath
from fcteach.text import sendable

NEEDED_TO_START = ("PATH", "PYTHONPATH", "SYSTEMROOT", "LANG", "LC_ALL", "LD_LIBRARY_PATH")
MOST_SECONDS, STATEMENT_SECONDS = 120, 15

Row = dict[str, Any]


def grade_folder(folder: FilePath, table: FilePath, level: str = "hardened") -> list[Row]:
    """Grade `run_agent` in each file under `folder`, and write a new CSV file, `table`."""
    names = [scenario.name for scenario in scenarios(level)]
    files = list(submitted(Path(folder)))
    if not files:
        raise ValueError(say("There are no files to grade in {folder}.", folder=folder))
    if Path(table).exists():
        raise ValueError(say("{file} already exists. Name another file.", file=table))
    rows = []
    # Excel needs the byte order mark to read Chinese.
    with open(table, "x", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, ["file", "passed", "total", *names, "note"], restval=0)
        writer.writeheader()
        for path in with_progress(files):
            # With its extension, a name such as 007 or 3-4 is not taken for a number or a date.
            row = {"file": path.relative_to(folder).as_posix(), "passed": 0, "total": len(names)}
            rows.append(row | in_own_process(path, level))
            writer.writerow({column: inert(value) for column, value in rows[-1].items()})
            file.flush()
    return rows


def submitted(folder: Path) -> Iterator[Path]:
    litter = (".ipynb_checkpoints", "__pycache__", "__MACOSX")
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        if path.is_file() and not any(part in litter or part[0] == "." for part in parts):
            yield path


def inert(value: object) -> object:
    """Text that a spreadsheet will not run as a formula."""
    if not isinstance(value, str):
        return value
    text = sendable(" ".join(value.splitlines()))
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text


def in_own_process(path: Path, level: str) -> Row:
    if path.suffix.lower() not in (".py", ".ipynb"):
        return {"note": say("Not graded: hand in a .py or .ipynb file.")}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        Path(home, ".env").touch()  # the nearest one wins, so the teacher's is never read
        result = Path(home, "result.json")
        environment = {name: os.environ[name] for name in NEEDED_TO_START if name in os.environ}
        environment |= {"HOME": home, "USERPROFILE": home, "MPLBACKEND": "agg", "PYTHONUTF8": "1"}
        chosen = "en" if say("Hint") == "Hint" else "zh"
        command = [sys.executable, "-m", __name__, str(path.resolve()), level, chosen, str(result)]
        quiet: Row = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        try:
            subprocess.run(command, cwd=home, env=environment, timeout=MOST_SECONDS, **quiet)
            return dict(json.loads(result.read_bytes()))
        except subprocess.TimeoutExpired:
            return {"note": say("It did not finish, and was stopped.")}
        except (OSError, ValueError):
            return {"note": say("Its process ended before it was graded.")}


def cells_of(path: Path) -> list[str | bytes]:
    if path.suffix.lower() == ".py":
        return [path.read_bytes()]
    cells = json.loads(path.read_bytes())["cells"]
    sources = ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    return [re.sub(r"(?m)^[%!].*", "", source) for source in sources]  # such as %pip install


def run_cell(cell: str | bytes, namespace: dict[str, Any]) -> Iterator[BaseException]:
    """Go on past a statement that fails: a demo that needs a key is not what is graded."""
    try:
        statements = ast.parse(cell, "submission").body
    except (SyntaxError, ValueError) as error:
        yield error
        return
    compiler = codeop.Compile()  # remembers `from __future__` from one statement to the next
    for statement in statements:
        try:
            code = compiler(ast.unparse(statement) + "\n", "submission", "exec")
            run_until(after(STATEMENT_SECONDS), partial(exec, code, namespace))
        except BaseException as error:
            yield error


def graded(path: Path, level: str) -> Row:
    try:
        cells = cells_of(path)
    except (OSError, ValueError, LookupError, TypeError) as error:
        return {"note": say("It cannot be read: {error}", error=described(error))}
    module = sys.modules["submission"] = ModuleType("submission")
    errors = [described(error) for cell in cells for error in run_cell(cell, vars(module))]
    # In a lesson's notebook `run_agent` is ours, and `my_loop` is the learner's.
    loop = getattr(module, "my_loop", None) or getattr(module, "run_agent", None)
    if not callable(loop):
        return {"note": " ".join([say("It defines no run_agent."), *errors[:1]])}
    report = grade(loop, level)
    marks = {each.scenario.name: int(each.passed) for each in report.verdicts}
    note = next((f"{each.scenario.title}: {each.actual}" for each in report.failures), "")
    return {"passed": report.passed, **marks, "note": note}


if __name__ == "__main__":
    submission, level, chosen_language, result = sys.argv[1:]
    language(chosen_language)
    Path(result).write_text(json.dumps(graded(Path(submission), level)))
    os._exit(0)  # without waiting for threads that the submission left running
