"""Which notebook cell is running, so that running it again can replace what it made before.

Outside a notebook there is none, and IPython is not loaded to find that out. No lesson needs it.
"""

import sys


def current_cell() -> tuple[str | None, int]:
    """The cell's id, if the front end tells us, and its execution count."""
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    if not shell or not hasattr(shell, "get_parent"):
        return None, 0
    return shell.get_parent().get("metadata", {}).get("cellId"), shell.execution_count
