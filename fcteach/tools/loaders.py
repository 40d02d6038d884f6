"""Finding tools in folders, packages and entry points. Lesson 12 loads plugins this way.

Loading a plugin runs its code, once per process like any import. Nothing here is a sandbox.
"""

import importlib
import os
import pkgutil
import sys
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from fcteach.keys import masked
from fcteach.tools.tool import Tool
from fcteach.tools.toolbox import Toolbox

Place = str | os.PathLike[str] | ModuleType
Plugin = tuple[str, Callable[[], Any]]  # its name, and how to load it

_imported: dict[Path, dict[str, ModuleType]] = {}  # from each folder of plugins


def discover(places: Iterable[Place], group: str | None) -> Toolbox:
    importlib.invalidate_caches()  # a notebook may have written a plugin a moment ago
    plugins = [plugin for place in places for plugin in _plugins_at(place)]
    if group:
        plugins += [
            (f"{it.name} ({it.value})", it.load) for it in metadata.entry_points(group=group)
        ]
    toolbox = Toolbox()
    for name, load in plugins:
        try:
            loaded = load()
            if isinstance(loaded, ModuleType):  # its unmarked helpers are not for the model to call
                loaded = [it for it in vars(loaded).values() if isinstance(it, Tool | Toolbox)]
            found = Toolbox(loaded)
            if clashes := [it.name for it in found if it.name in toolbox and it not in toolbox]:
                # The earlier tool stays, and this plugin's other tools are not lost.
                toolbox.add([it for it in found if it.name not in clashes])
                raise ValueError(f"another plugin already has a tool named {', '.join(clashes)}")
            toolbox.add(found)
        except (Exception, SystemExit) as error:
            toolbox.failures[name] = masked(f"{type(error).__name__}: {error}")
            warnings.warn(f"Failed to load {name}: {toolbox.failures[name]}", stacklevel=3)
    return toolbox


def import_from(folder: Path, name: str) -> ModuleType:
    """The module of that name in the folder, even if another module is imported by that name."""
    top = name.partition(".")[0]
    local = PathFinder.find_spec(top, [str(folder)])
    usual = sys.modules[top].__spec__ if top in sys.modules else find_spec(top) or local
    with _among_neighbours(folder):
        if local is None or (usual and _location(usual) == _location(local)):
            return importlib.import_module(name)
        package = ModuleSpec(f"fcteach_plugins_{zlib.crc32(bytes(folder)):x}", None)
        package.submodule_search_locations = [str(folder)]
        sys.modules.setdefault(package.name, module_from_spec(package))
        return importlib.import_module(f"{package.name}.{name}")


@contextmanager
def _among_neighbours(folder: Path) -> Iterator[None]:
    """A module can import its neighbours, as a script can, and not another folder's namesakes."""

    def is_here(name: str) -> bool:
        return PathFinder.find_spec(name.partition(".")[0], [str(folder)]) is not None

    own = _imported.setdefault(folder, {})
    aside = {
        name: sys.modules.pop(name)
        for modules in _imported.values()
        for name, module in (modules.items() if modules is not own else ())
        if sys.modules.get(name) is module and is_here(name)
    }
    sys.modules.update({name: own[name] for name in aside.keys() & own.keys()})
    count = len(sys.modules)
    sys.path.append(str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        for name in filter(is_here, [*sys.modules][count:]):
            own[name] = sys.modules[name]
        sys.modules.update(aside)


def _location(spec: ModuleSpec) -> list[str]:
    return [os.path.realpath(it) for it in spec.submodule_search_locations or [spec.origin or ""]]


def _plugins_at(place: Place) -> list[Plugin]:
    if isinstance(place, ModuleType):
        names = [place.__name__, *_modules_in(getattr(place, "__path__", []), f"{place.__name__}.")]
        return [(name, partial(importlib.import_module, name)) for name in names]
    path = Path(place).expanduser().resolve()
    if path.is_file() or (path / "__init__.py").exists():
        folder, names = path.parent, [path.stem, *_modules_in([str(path)], f"{path.stem}.")]
    elif path.is_dir():
        folder, names = path, list(_modules_in([str(path)]))
    elif str(place).replace(".", "").isidentifier() and find_spec(str(place)):
        return _plugins_at(importlib.import_module(str(place)))
    else:
        raise FileNotFoundError(f"{str(place)!r} is no folder in {Path.cwd()}, nor a package.")
    return [(name, partial(import_from, folder, name)) for name in names]


def _modules_in(folders: Iterable[str], prefix: str = "") -> Iterator[str]:
    """Dotted names of the modules, in subpackages too, apart from private ones. Imports nothing."""
    for folder in folders:
        for _, name, is_package in pkgutil.iter_modules([folder]):
            if not name.startswith("_"):
                yield prefix + name
                if is_package:
                    yield from _modules_in([os.path.join(folder, name)], f"{prefix}{name}.")
