"""Keep a model's replies in a file, and replay them with no key and no network.

Both stand behind the real SDK, so they serve any loop. A reply is found by a hash of its whole
request: nothing is matched loosely, and nothing is made up. Lesson 3 replays one.
"""

import hashlib
import json
import threading
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import cycle
from pathlib import Path
from typing import Any

import httpx2
from pydantic_core import to_jsonable_python

from fcteach import storage
from fcteach.keys import masked
from fcteach.models.connection import connect, through
from fcteach.models.errors import Refusal
from fcteach.models.llm import LLM

KIND, VERSION = "recording", 1
NOWHERE = "http://recording.invalid/v1"
_writing = threading.Lock()


@dataclass
class Model:
    label: str
    provider: str | None
    api: str
    context_tokens: int
    settings: dict[str, Any]


@dataclass
class Answer:
    request: str  # its fingerprint
    date: str
    status: int
    type: str
    body: str


@dataclass
class Recording:
    model: Model
    answers: list[Answer] = field(default_factory=list)


def record(llm: LLM | str, path: storage.FilePath) -> LLM:
    """The same model, with each reply added to the file as it arrives."""
    llm = connect(llm) if isinstance(llm, str) else llm
    return through(llm, Recorder(llm, Path(path).expanduser().resolve()), llm.label)


def replay(path: storage.FilePath) -> LLM:
    """A model that gives the replies in the file, and an error for any other request."""
    recording = _read(path)
    if not recording.answers:
        raise ValueError(f"{path} holds no replies yet. Ask something through fc.record() first.")
    model, days = recording.model, sorted({answer.date for answer in recording.answers})
    label = f"{model.label}, recorded {days[0]}" + (f" to {days[-1]}" if days[1:] else "")
    # With the provider's name, the agent shapes its requests as it did for the real server.
    llm = connect("any", base_url=NOWHERE, api_key="none", provider=model.provider, api=model.api)
    llm = replace(llm, settings=model.settings, context_tokens=model.context_tokens)
    return through(llm, Player(recording.answers, label), label)


class Recorder:
    def __init__(self, llm: LLM, path: Path) -> None:
        self.llm, self.path = llm, path
        settings = json.loads(masked(json.dumps(llm.settings, default=to_jsonable_python)))
        self.model = Model(llm.label, llm.provider.name, llm.api, llm.context_tokens, settings)
        self._size = -1  # of the file, as we last left it
        self._add([])  # a file that cannot take replies should fail before any is paid for

    def handle(self, request: httpx2.Request) -> httpx2.Response:
        onward = httpx2.Request(
            request.method,
            request.url,
            headers=request.headers,
            content=request.content,
            extensions={"timeout": request.extensions.get("timeout", {})},
        )
        response = self.llm.client._client.send(onward)
        # A 429 or a wrong key says nothing about this request, but a 400 is part of the story.
        kind = Refusal(response.text, response.status_code).explained(self.llm.provider).kind
        if response.is_success or kind in ("overflow", "bad_request"):
            today, status = date.today().isoformat(), response.status_code
            content_type = response.headers.get("content-type", "")
            self._add([Answer(_fingerprint(request), today, status, content_type, response.text)])
        return response

    def _add(self, answers: list[Answer]) -> None:
        with _writing:
            if self.path.exists() and self.path.stat().st_size == self._size:
                self._size = storage.append(self.path, *answers)
                return
            is_new = not (self.path.exists() and self.path.stat().st_size)
            earlier = Recording(self.model) if is_new else _read(self.path)
            if earlier.answers and earlier.model != self.model:
                raise ValueError(
                    f"{self.path} holds the replies of {earlier.model.label} with "
                    f"{earlier.model.settings}. Use another file for another model or settings."
                )
            content = {"model": self.model, "answers": earlier.answers + answers}
            storage.write(self.path, KIND, VERSION, content)
            self._size = self.path.stat().st_size if content["answers"] else -1


class Player:
    """A request that was recorded several times gets its replies in turn, then starts over."""

    def __init__(self, answers: list[Answer], label: str) -> None:
        grouped = defaultdict(list)
        for answer in answers:
            grouped[answer.request].append(answer)
        self.label = label
        self._turns: dict[str, Iterator[Answer]] = {k: cycle(it) for k, it in grouped.items()}

    def handle(self, request: httpx2.Request) -> httpx2.Response:
        if turns := self._turns.get(_fingerprint(request)):
            answer = next(turns)
            headers = {"content-type": answer.type}
            return httpx2.Response(answer.status, content=answer.body.encode(), headers=headers)
        message = (
            f"This request is not in the recording ({self.label}). Its messages, tools, "
            "tool results and settings must all be as they were when it was made."
        )
        return httpx2.Response(404, json={"error": {"code": "not_recorded", "message": message}})


def _fingerprint(request: httpx2.Request) -> str:
    """The same for the same request, however its JSON is spaced or ordered."""
    endpoint = request.url.path.rpartition("/")[2]
    canonical = json.dumps([endpoint, json.loads(request.content or "null")], sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()[:20]


def _read(path: storage.FilePath) -> Recording:
    return storage.parsed(storage.read(path, KIND, VERSION), Recording, str(path))
