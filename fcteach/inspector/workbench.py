"""The playground: one agent whose model and tools can change while its conversation goes on.

It is the whole of `notebooks/playground.ipynb`. Its buttons are in `workbench_panel`. No lesson
needs it.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fcteach.agent import Agent
from fcteach.i18n import say
from fcteach.inspector.cell import current_cell
from fcteach.inspector.markup import framed, joined
from fcteach.inspector.view import Inspector, Shown
from fcteach.models.connection import connect
from fcteach.storage import FilePath
from fcteach.tools.functions import innermost, is_rerun
from fcteach.tools.options import OPTIONS
from fcteach.tools.tool import Tool

_by_cell: dict[str, "Playground"] = {}


class Playground(Shown):
    def __init__(self, tools: Iterable[Any], **options: Any) -> None:
        self.options = options
        self.agent = Agent(tools, **options)
        self._defined = {tool.name: _definition(tool) for tool in self.agent.toolbox}
        self._kept_in: Path | None = None  # the file that holds this conversation
        if cell := current_cell()[0]:
            if earlier := _by_cell.get(cell):  # the cell is run again
                earlier.agent.trace.system = self.agent.trace.system
                self.agent.trace, self._kept_in = earlier.agent.trace, earlier._kept_in
                self.agent.llm = self.agent.llm if "llm" in options else earlier.agent.llm
            _by_cell[cell] = self

    def take_edits(self) -> None:
        """Swap each tool whose `def` has been run again for the new one."""
        for tool in list(self.agent.toolbox):
            old, new = self._defined.get(tool.name), _definition(tool)
            if old is None or new is old or not callable(new) or not is_rerun(new, old):
                continue
            if old is tool or old is tool.function:  # else it is a partial, or another wrapper
                self.agent.toolbox.add(_renewed(tool, old, new))
                self._defined[tool.name] = new

    def ask(self, question: str) -> Any:
        self.take_edits()
        return self.agent.ask(question)

    def use(self, model: str) -> None:
        """Change the model, as `fc.connect` names it. This makes no request."""
        self.agent.llm = connect(model)

    def clear(self) -> None:
        self.agent, self._kept_in = Agent(**self._setup()), None

    def save(self, path: FilePath) -> None:
        file = Path(path).expanduser().resolve()
        if file.exists() and file != self._kept_in:
            raise ValueError(say("{path} exists already. Choose another name.", path=path))
        self.agent.save(file)
        self._kept_in = file

    def load(self, path: FilePath) -> None:
        self.agent = Agent.load(path, **self._setup())
        self._kept_in = Path(path).expanduser().resolve()

    def _setup(self) -> dict[str, Any]:
        return self.options | {"tools": self.agent.toolbox, "llm": self.agent.llm}

    def _title(self) -> str:
        return say("Playground. Run this cell in JupyterLab to chat.")

    def html(self) -> str:
        return joined(framed(self._title()), Inspector(self.agent).html())

    def widget(self) -> Any:
        from fcteach.inspector.workbench_panel import PlaygroundPanel

        return PlaygroundPanel(self).shown()

    def __repr__(self) -> str:
        return f"{self._title()}\n{Inspector(self.agent)!r}"


def _definition(tool: Tool) -> Any:
    """What the name of the tool's function now stands for, where it was defined."""
    function = innermost(tool.function)
    return getattr(function, "__globals__", {}).get(getattr(function, "__name__", None))


def _renewed(tool: Tool, old: Any, new: Any) -> Tool:
    """Options that were not written on the `def`, such as `confirm`, must outlive an edit."""
    decorated = isinstance(old, Tool) and isinstance(new, Tool)
    as_written = old if decorated else Tool(innermost(old), tool.given)
    added = {
        it: getattr(tool, it) for it in OPTIONS if getattr(tool, it) != getattr(as_written, it)
    }
    return Tool(new, None if decorated else tool.given, **added)
