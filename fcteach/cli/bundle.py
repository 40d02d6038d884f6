"""`fcteach bundle`: a zip of the kit with every pinned wheel, for a room with no network.

`start.py` installs from the `wheels` folder when there is one. Python itself is not included. It is
for teachers, and in no lesson.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from packaging.requirements import Requirement

from fcteach.cli import show
from fcteach.course import CHECKOUT
from fcteach.i18n import say

KIT = ("fcteach", "notebooks", "docs", "start.py", "pyproject.toml", "requirements.lock", "*.md")
PLATFORMS = {  # platform.system(), platform.machine(), and the newest wheel tag to accept
    "windows": ("Windows", "AMD64", "win_amd64"),
    "macos": ("Darwin", "arm64", "macosx_14_0_arm64"),
    "linux": ("Linux", "x86_64", "manylinux2014_x86_64"),
    "linux-arm": ("Linux", "aarch64", "manylinux2014_aarch64"),
}


def pins_for(lock: str, platform: str, python: str) -> list[str]:
    """The lock's lines for that machine. pip would choose those for this one."""
    system, machine, _ = PLATFORMS[platform]
    there = {
        "platform_system": system,
        "platform_machine": machine,
        "sys_platform": "win32" if system == "Windows" else system.lower(),
        "os_name": "nt" if system == "Windows" else "posix",
        "python_version": python,
        "python_full_version": f"{python}.0",
    }
    pins = [Requirement(line) for line in lock.splitlines() if not line.startswith("#")]
    return [f"{p.name}{p.specifier}" for p in pins if not p.marker or p.marker.evaluate(there)]


def download(pins: list[str], platform: str, python: str, folder: Path) -> None:
    system, machine, tag = PLATFORMS[platform]
    tags = [
        tag,
        *(f"manylinux_2_{glibc}_{machine}" for glibc in range(17, 29) if system == "Linux"),
    ]
    pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
    target = [f"--python-version={python}.99", *(f"--platform={tag}" for tag in tags)]
    if subprocess.call([*pip, *target, f"--dest={folder}", *pins]):
        raise ValueError(say("A wheel could not be fetched for that platform and Python version."))


def run(options: Namespace) -> int:
    platform, python = options.platform, options.python
    if CHECKOUT is None:
        raise ValueError(say("Make a bundle in a clone: python start.py bundle ..."))
    if platform not in PLATFORMS or not re.fullmatch(r"3\.(1[1-9]|[2-9]\d)", python):
        raise ValueError(
            say("Give one of {names}, and a Python such as 3.12.", names=", ".join(PLATFORMS))
        )
    name = f"fcteach-{platform}-py{python}"
    with tempfile.TemporaryDirectory() as scratch:
        kit = Path(scratch, name)
        pins = pins_for((CHECKOUT / "requirements.lock").read_text("utf-8"), platform, python)
        download(pins, platform, python, kit / "wheels")
        private = shutil.ignore_patterns(".*", "*.env", "__pycache__")  # no teacher's key
        for path in (path for pattern in KIT for path in CHECKOUT.glob(pattern)):
            if path.is_dir():
                shutil.copytree(path, kit / path.name, ignore=private)
            else:
                shutil.copy(path, kit)
        made = shutil.make_archive(str(Path(name).resolve()), "zip", scratch, name)
    show(say("Made {file}. Learners unzip it and run: python start.py", file=made))
    return 0
