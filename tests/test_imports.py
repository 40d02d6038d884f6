import ast
from pathlib import Path

import pytest

import fcteach as fc

PACKAGE = Path(fc.__file__).parent
ENGINE = {"agent", "batch", "guards", "intake", "options", "run"}
OUTER = {"inspector", "course", "cli", "__main__"}
NOTEBOOK_LIBRARIES = {"IPython", "ipywidgets", "matplotlib"}
MODULES = {str(path.relative_to(PACKAGE)): path for path in PACKAGE.rglob("*.py")}


def imported(path):
    """The parts of this package, and the libraries, that a file names in any import."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                dotted = f"{node.module}.{alias.name}" if hasattr(node, "module") else alias.name
                yield dotted.removeprefix("fcteach.").partition(".")[0]


@pytest.mark.parametrize("name", sorted(MODULES.keys() - {"__init__.py"}))
def test_imports_point_inward_and_each_file_says_what_it_is_for(name):
    part = Path(name).parts[0].removesuffix(".py")
    forbidden = OUTER | NOTEBOOK_LIBRARIES | (set() if part in ENGINE else ENGINE)
    if part in OUTER:
        forbidden = {"course", "cli"} if part == "inspector" else set()
    assert forbidden.isdisjoint(imported(MODULES[name]))
    assert ast.get_docstring(ast.parse(MODULES[name].read_bytes()))


@pytest.mark.parametrize("name", dir(fc))
def test_no_submodule_shadows_a_public_name(name):
    assert callable(getattr(fc, name))
    assert not (PACKAGE / name).exists() and not (PACKAGE / f"{name}.py").exists()
