"""`fcteach doctor`: try each thing that a lesson needs, and say how to mend what fails.

It mends nothing itself, and sends a request that may cost money only with `--live`. No lesson
teaches it.
"""

import os
import subprocess
import sys
from argparse import Namespace
from importlib import metadata
from pathlib import Path

import fcteach as fc
from fcteach.cli import show
from fcteach.cli.folder import default_folder, lesson_names
from fcteach.course import LESSONS
from fcteach.i18n import say

WIDGETS = "@jupyter-widgets/jupyterlab-manager"


def install() -> str:
    from packaging.requirements import Requirement

    for needed in map(Requirement, metadata.requires("fcteach") or []):
        if not needed.marker and (found := metadata.version(needed.name)) not in needed.specifier:
            raise ValueError(say("Needs {needed}, but has {found}.", needed=needed, found=found))
    if not lesson_names(LESSONS):
        raise ValueError(say("There are no lessons in {folder}.", folder=LESSONS))
    return f"fcteach {metadata.version('fcteach')}, Python {sys.version.split()[0]}"


def kernel() -> str:
    from jupyter_client.manager import start_new_kernel

    from fcteach.cli.lab import prefer_this_environment

    prefer_this_environment()
    code = f"import sys, fcteach, ipywidgets; assert sys.prefix == {sys.prefix!r}, sys.prefix"
    manager, client = start_new_kernel(kernel_name="python3", stderr=subprocess.DEVNULL)
    try:
        reply = client.execute(code, store_history=False, reply=True, timeout=60)["content"]
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    if reply["status"] != "ok":
        raise ValueError(f"{reply['ename']}: {reply['evalue']}")
    return sys.executable


def widgets() -> str:
    from jupyter_core.paths import jupyter_path
    from jupyterlab.commands import get_app_info

    lab = get_app_info({"labextensions_path": jupyter_path("labextensions")})
    if WIDGETS not in lab["federated_extensions"] or lab["disabled"].get(WIDGETS):
        raise ValueError(say("JupyterLab's widget extension is missing or switched off."))
    return f"ipywidgets {metadata.version('ipywidgets')}"


def model(name: str | None, live: bool) -> str:
    from fcteach.course.examples import get_weather

    llm = fc.connect(name, timeout=120)
    free = llm.provider.local and not llm.settings["model"].endswith("cloud")  # Ollama resells
    if not (free or live):
        return say("{model} has a key, untested. --live sends one paid request.", model=llm.label)
    question = [{"role": "user", "content": "What is the weather in Tianjin?"}]
    if not llm.reply(question, fc.Toolbox([get_weather]).schemas, llm.settings).call_ids():
        raise ValueError(say("{model} answered without calling the tool.", model=llm.label))
    return say("{model} called the tool.", model=llm.label)


def run(options: Namespace) -> int:
    if (folder := default_folder()).parent == Path.cwd() and folder.is_dir():
        os.chdir(folder)  # to find the same `.env` as a lesson does
    reinstall = say("Delete .venv and run python start.py, or install fcteach again with pip.")
    pip = f'"{sys.executable}" -m pip install --force-reinstall'
    enable = f'"{sys.executable}" -m jupyter labextension enable {WIDGETS}'
    other_model = say("Mend that, or choose another with --model. practice needs no key.")
    checks = [
        (say("Install"), install, reinstall),
        (say("Kernel"), kernel, f"{pip} ipykernel"),
        (say("Widgets"), widgets, f"{pip} jupyterlab_widgets\n{'':11}{enable}"),
        (say("Model"), lambda: model(options.model, options.live), other_model),
    ]
    failed = False
    for title, test, fix in checks:
        try:
            show(say("ok    {title}: {found}", title=title, found=test()))
        except Exception as error:  # a broken install can raise anything
            show(say("FAIL  {title}: {error}\n      Fix: {fix}", title=title, error=error, fix=fix))
            failed = True
    return int(failed)
