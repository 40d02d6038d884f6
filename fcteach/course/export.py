"""The three taught loops as scripts that need only `openai`, for leaving this package behind.

Each is the tagged cell of its lesson, with a plain client in place of `fc.connect`.
Settings are left to environment variables. Lesson 9 ends with one.
"""

import json
import re
from pathlib import Path

from fcteach.course import LESSONS

HOMES = {
    "minimal": "01_fifty_lines",
    "parallel": "04_parallel_and_chained",
    "hardened": "09_hardened",
}
HEADER = '''"""The {level} function-calling loop. It needs only `pip install openai`.

Set OPENAI_MODEL and OPENAI_API_KEY, and OPENAI_BASE_URL for a server other than OpenAI's.
"""

import os
from types import SimpleNamespace

import openai

'''
CONNECT = """def connect():
    for variable in ("OPENAI_MODEL", "OPENAI_API_KEY"):
        if not os.environ.get(variable):
            raise SystemExit(f"Set {variable} first. The top of this file lists the settings.")
    settings = {"model": os.environ["OPENAI_MODEL"]}
    return SimpleNamespace(client=openai.OpenAI(), settings=settings)


"""


def taught_loop(level: str, lessons: Path = LESSONS) -> str:
    """The code of the cell tagged `LEVEL-loop`."""
    if level not in HOMES:
        raise ValueError(f"There is no loop {level!r}. Choose from: {', '.join(HOMES)}.")
    cells = json.loads((lessons / f"{HOMES[level]}.ipynb").read_bytes())["cells"]
    (cell,) = (each for each in cells if f"{level}-loop" in each["metadata"].get("tags", []))
    return "".join(cell["source"])


def script(level: str, lessons: Path = LESSONS) -> str:
    """The loop as a script. Importing it defines `run_agent` and sends nothing."""
    code = re.sub(r"(?m)^import (fcteach as fc|openai|os)\n", "", taught_loop(level, lessons))
    definitions, demo = code.split('llm = fc.connect("practice")')
    main = "".join(f"    {line}".rstrip() + "\n" for line in f"llm = connect(){demo}".splitlines())
    body = re.sub(r"\n{4,}", "\n\n\n", definitions.rstrip() + "\n\n\n")
    return f'{HEADER.format(level=level)}{body}{CONNECT}if __name__ == "__main__":\n{main}'
