import ast
import re
from pathlib import Path

import pytest

import fcteach as fc

PACKAGE = Path(fc.__file__).parent
# From the inside out. A part may import its own layer and those before it.
LAYERS = [
    {"i18n", "keys", "storage", "text", "threads"},
    {"items", "models", "pairing", "practice", "tools"},
    {"attempts", "forks", "saved", "trace"},
    {"agent", "batch", "guards", "intake", "options", "run"},
    {"inspector"},
    {"course"},
    {"cli", "__main__"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}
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
def test_imports_point_inward(name):
    depth = DEPTH[Path(name).parts[0].removesuffix(".py")]
    outward = {part for part in DEPTH if DEPTH[part] > depth}
    outward |= NOTEBOOK_LIBRARIES if depth < DEPTH["inspector"] else set()
    # `check` takes a saved conversation, and loads its reader only when it is given one.
    allowed = {"saved"} if name == str(Path("pairing/reading.py")) else set()
    assert outward.intersection(imported(MODULES[name])) == allowed


@pytest.mark.parametrize("name", sorted(MODULES))
def test_each_file_opens_with_its_job_its_bounds_and_its_lesson(name):
    job, _, bounds = ast.get_docstring(ast.parse(MODULES[name].read_bytes())).partition("\n\n")
    assert job and bounds
    assert re.search(r"(?i)lessons?\s+([1-9]|1[0-2])\b|(no|every)\s+lesson", f"{job} {bounds}")


@pytest.mark.parametrize("name", dir(fc))
def test_no_submodule_shadows_a_public_name(name):
    assert callable(getattr(fc, name))
    assert not (PACKAGE / name).exists() and not (PACKAGE / f"{name}.py").exists()
