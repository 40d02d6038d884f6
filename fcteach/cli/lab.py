"""`fcteach lab`: JupyterLab on the learner's copy of the lessons, with this environment's kernel.

Login, ports and the browser are left to JupyterLab. It opens the start page, before lesson 1.
"""

import os
import sys
import sysconfig
from argparse import Namespace
from pathlib import Path

from jupyterlab.labapp import LabApp

import fcteach as fc
from fcteach.cli import show
from fcteach.cli.folder import copy_lessons, default_folder
from fcteach.i18n import say


def prefer_this_environment() -> None:
    """Put our kernel and our `pip` before any that another install has registered."""
    ours = {
        "JUPYTER_PATH": os.path.join(sys.prefix, "share", "jupyter"),
        "PATH": sysconfig.get_path("scripts"),
    }
    for variable, first in ours.items():
        os.environ[variable] = os.pathsep.join(filter(None, [first, os.environ.get(variable)]))


def split_folder(words: list[str]) -> tuple[Path, list[str]]:
    """The working folder, and JupyterLab's options. In `--port 8890` the number is no folder."""
    is_value = False
    for position, word in enumerate(words):
        if not is_value and not word.startswith("-"):
            return Path(word).expanduser().resolve(), words[:position] + words[position + 1 :]
        is_value = word.startswith("-") and "=" not in word and word.lstrip("-") not in LabApp.flags
    return default_folder(), words


def run(options: Namespace) -> int:
    folder, passed_on = split_folder(options.others)
    copy_lessons(folder)
    show(say("Your lessons are in {folder}", folder=folder))
    if options.copy_only:
        return 0
    os.chdir(folder)  # from here on, the same `.env` is found as in a notebook
    if options.local:
        from fcteach.cli.ollama import prepare

        os.environ.update(prepare(options.model))
    elif options.model:
        fc.connect(options.model)  # a wrong name or a missing key shows now, not in a lesson
        os.environ["FCTEACH_MODEL"] = options.model

    prefer_this_environment()
    start_page = "zh/00_start.ipynb" if options.lang == "zh" else "00_start.ipynb"
    # In a container everyone is root. The server still listens on loopback only, behind a token.
    ours = ["--allow-root", f"--LabApp.default_url=/lab/tree/{start_page}"]
    LabApp.launch_instance([*ours, *passed_on])  # type: ignore[no-untyped-call]
    return 0
