"""The `fcteach` command: its options, and how a failure reaches the terminal.

Each command is the `run` function of a module here. `docs/setup.md` describes them. No lesson needs
it.
"""

import argparse
import io
import sys
from importlib import import_module

from fcteach.i18n import language
from fcteach.text import visible


def show(text: str, end: str = "\n", error: bool = False) -> None:
    """Print text that may come from a model, a tool or a file, with no key or terminal code."""
    print(visible(text), end=end, file=sys.stderr if error else sys.stdout, flush=True)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("fcteach", description="Learn LLM function calling.")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, does: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=does, description=does, allow_abbrev=False)
        added.add_argument("--lang", choices=["en", "zh"], default="en")
        return added

    lab = command("lab", "Copy the lessons to a working folder and open JupyterLab there.")
    lab.usage = "fcteach lab [DIR] [--lang zh] [--model NAME] [--local] [JupyterLab's options]"
    lab.add_argument("--local", action="store_true", help="use a model in your own Ollama")
    lab.add_argument("--copy-only", action="store_true", help="do not open JupyterLab")

    ask = command("ask", "Answer a question with the example tools and print each round.")
    ask.add_argument("question", nargs="+")

    check = command("check", "Print the problems of a message list.")
    check.add_argument("file")
    check.add_argument("--provider", help="also apply this provider's own rules")

    doctor = command("doctor", "Test the install, the kernel, widgets and the chosen model.")
    doctor.add_argument("--live", action="store_true", help="send a request, even if it is paid")

    bundle = command("bundle", "Make a zip that installs and runs with no network.")
    bundle.add_argument("--platform", required=True, help="such as windows, macos or linux")
    bundle.add_argument("--python", required=True, help="the learners' version, such as 3.12")

    levels = ["minimal", "parallel", "hardened"]
    export = command("export", "Save a taught loop as a script that needs only openai.")
    export.add_argument("level", choices=levels)
    export.add_argument("--output", metavar="FILE", help="by default LEVEL_loop.py")

    grade = command("grade", "Grade a folder of submitted loops into a CSV table.")
    grade.add_argument("folder")
    grade.add_argument("--level", choices=levels, default="hardened")
    grade.add_argument("--output", metavar="FILE", default="grades.csv")

    for with_model in (lab, ask, doctor):
        with_model.add_argument("--model", metavar="NAME", help="such as deepseek or practice")
    return parser


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help")):
        arguments = ["lab", *arguments]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the console may not be UTF-8

    parser = make_parser()
    options, others = parser.parse_known_args(arguments)
    if others and options.command != "lab":
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    options.others = others
    language(options.lang)
    try:
        return int(import_module(f"fcteach.cli.{options.command}").run(options))
    except (OSError, ValueError) as error:
        show(str(error), error=True)
        return 2
    except KeyboardInterrupt:
        return 130
