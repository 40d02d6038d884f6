"""See what was sent at every round, and where the pairing broke. `docs/inspector.md` is its manual.

`steps` and `traffic` read a run, `rows` and `scene` arrange one round, `render` and `terminal`
write it out, and `panel` adds the buttons. Only that last part needs a kernel. Every lesson uses
it.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from fcteach.inspector.comparison import Comparison
from fcteach.inspector.view import Inspector

if TYPE_CHECKING:
    from fcteach.inspector.game import Game
    from fcteach.inspector.workbench import Playground


def inspect(
    x: Any,
    round: int | None = None,
    provider: str | None = None,
    *,
    conversation: int | None = None,
) -> Inspector:
    """Look into an agent, a run, `llm`, a saved conversation, or anything that `check` takes."""
    return Inspector(x, round, provider, conversation)


def compare(a: Any, b: Any) -> Comparison:
    """Two conversations side by side, from the message at which they part."""
    return Comparison(a, b)


def play(tools: Iterable[Any], question: str, **agent_options: Any) -> "Game":
    """Be the model: read each request, write the reply or the calls, and the real loop goes on."""
    from fcteach.inspector.game import Game

    return Game(tools, question, **agent_options)


def playground(tools: Iterable[Any] = (), **agent_options: Any) -> "Playground":
    """Pick a model, chat, approve, inspect, save and load, and diagnose a pasted list."""
    from fcteach.inspector.workbench import Playground

    return Playground(tools, **agent_options)
