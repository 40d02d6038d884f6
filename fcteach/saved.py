"""A conversation as a file: the trace and the limits. `docs/formats.md` describes it.

It holds no approval, since a file can be opened twice and an approval covers one run of one call.
Lesson 11 turns one into a regression test.
"""

from dataclasses import dataclass
from typing import Any

from fcteach import storage
from fcteach.keys import MASK
from fcteach.models.reply import tidied
from fcteach.tools.results import Result
from fcteach.trace import Trace

KIND, VERSION = "conversation", 1
NOT_INTACT = "Not run: its arguments held a key, which was left out when they were saved."


@dataclass
class Saved:
    limits: dict[str, int | str | bool | None]
    trace: Trace

    def save(self, path: storage.FilePath) -> None:
        storage.write(path, KIND, VERSION, storage.adapter(Saved).dump_python(self))

    @staticmethod
    def load(path: storage.FilePath) -> "Saved":
        return Saved.of(storage.read(path, KIND, VERSION), name=str(path))

    @staticmethod
    def of(document: Any, name: str = "This conversation") -> "Saved":
        saved = storage.parsed(storage.checked(document, KIND, VERSION, name), Saved, name)
        for round in saved.trace.rounds:
            if round.reply:
                round.reply.message = tidied(round.reply.message)
            if round.reply and round.reply.call_ids() != [call.id for call in round.calls]:
                place = f"the calls of round {round.number}"
                raise ValueError(f"{name} is damaged in {place}. Restore it.")
        for call in saved.trace.calls + saved.trace.direct:
            call.drop_unused_approval()
            if MASK in call.raw and not (call.result or call.started):
                call.result = Result.error("refused", NOT_INTACT, "ask_user")
        return saved
