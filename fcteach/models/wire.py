"""Every request made through an SDK client, by any loop or framework, and the answer it got.

Only bodies are kept, never headers. Reading them is the inspector's job. Lesson 1 looks at one.
"""

import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import httpx2
import openai

from fcteach.models.splice import Splice, splice

PATHS = ("/completions", "/responses")
MOST_BYTES = 32_000_000
MOST_EXCHANGES = 2000
SMALL_BODY = 1500  # bytes; not worth the time that comparing takes
MOST_TIPS = 16  # conversations that can take turns on one client and still be stored compactly


@dataclass(eq=False)
class Exchange:
    base: "Exchange | None"  # the earlier one that `splice` starts from
    splice: Splice
    length: int
    at: float
    seconds: float | None = None
    status: int | None = None
    headers: dict[str, str] = field(default_factory=dict)  # those needed to decode `received`
    received: list[bytes] = field(default_factory=list)
    heirs: list["Exchange"] = field(default_factory=list)  # those that have this one as their base
    counted: int = 0

    def body(self, known: Mapping["Exchange", bytes] = {}) -> bytes:
        """The request's body. Bodies that are `known` save going back to the first."""
        chain = [self]
        while (base := chain[-1].base) and base not in known:
            chain.append(base)
        body = known[base] if base else b""
        for exchange in reversed(chain):
            body = exchange.splice.applied(body)
        return body


# No hook is called when a connection fails. We learn of it when the same caller sends again.
_last_sent: ContextVar[Exchange | None] = ContextVar("last_sent", default=None)


class WireLog:
    def __init__(self) -> None:
        self.exchanges: deque[Exchange] = deque()
        self.dropped = 0
        self.watchers: list[Callable[[], None]] = []
        self._tips: dict[Exchange, bytes] = {}  # the bodies that a request is likely to continue
        self._size = 0
        self._lock = threading.Lock()

    @classmethod
    def of(cls, client: openai.OpenAI) -> "WireLog":
        """The log that watches this client, which is made if there is none."""
        for hook in client._client.event_hooks["request"]:
            if isinstance(log := getattr(hook, "__self__", None), cls):
                return log
        log = cls()
        log.watch(client)
        return log

    def watch(self, client: openai.OpenAI | openai.AsyncOpenAI) -> None:
        hooks = client._client.event_hooks
        for event, hook in (("request", self._sent), ("response", self._answered)):
            hooks[event].append(hook if isinstance(client, openai.OpenAI) else _awaitable(hook))

    def _sent(self, request: httpx2.Request) -> None:
        if request.method != "POST" or not request.url.path.endswith(PATHS):
            return
        body = request.content
        with self._lock:
            exchange = Exchange(*self._spliced(body), len(body), time.time())
            if exchange.base:
                exchange.base.heirs.append(exchange)
            self.exchanges.append(exchange)
            self._tips[exchange] = body
            if len(self._tips) > MOST_TIPS:
                del self._tips[next(iter(self._tips))]
            self._count(exchange, len(exchange.splice.new) + 1)
            self._forget_oldest()
        if (last := _last_sent.get()) and last.status is None:
            last.seconds = exchange.at - last.at
        _last_sent.set(exchange)
        request.extensions["fcteach"] = exchange
        self.changed()

    def _spliced(self, body: bytes) -> tuple[Exchange | None, Splice]:
        base, best = None, Splice(body)
        for tip, before in reversed(self._tips.items()) if len(body) > SMALL_BODY else ():
            found = splice(before, body)
            if len(found.new) < len(best.new):
                base, best = tip, found
            if found.continues(len(before)):  # so that one will not be needed again
                del self._tips[tip]
                break
        return base, best

    def _answered(self, response: httpx2.Response) -> None:
        if (exchange := response.request.extensions.get("fcteach")) is None:
            return

        def finish() -> None:
            whole = b"".join(exchange.received)
            with self._lock:
                self._count(exchange, len(whole) if exchange.counted else 0)  # unless dropped
            exchange.received, exchange.seconds = [whole], time.time() - exchange.at
            self.changed()

        exchange.status = response.status_code
        exchange.headers["content-type"] = response.headers.get("content-type", "")
        if response.is_closed:
            exchange.received.append(response.content)
            finish()
        else:
            exchange.headers["content-encoding"] = response.headers.get("content-encoding", "")
            response.stream = _Copying(response.stream, exchange.received, self, finish)

    def changed(self) -> None:
        for watcher in tuple(self.watchers):
            watcher()

    def _count(self, exchange: Exchange, size: int) -> None:
        exchange.counted += size
        self._size += size

    def _forget_oldest(self) -> None:
        while len(self.exchanges) > (1 if self._size > MOST_BYTES else MOST_EXCHANGES):
            oldest = self.exchanges.popleft()
            for heir in oldest.heirs:
                whole = heir.body()
                self._count(heir, len(whole) - len(heir.splice.new))
                heir.base, heir.splice = None, Splice(whole)
            self._tips.pop(oldest, None)
            oldest.heirs.clear()
            self._count(oldest, -oldest.counted)
            self.dropped += 1


@dataclass
class _Copying(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    """Passes a response on as it arrives, and keeps a copy."""

    stream: Any
    received: list[bytes]
    log: WireLog
    finish: Callable[[], None]

    def __iter__(self) -> Iterator[bytes]:
        return map(self._kept, self.stream)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for data in self.stream:
            yield self._kept(data)

    def _kept(self, data: bytes) -> bytes:
        self.received.append(data)
        if self.log.watchers:
            self.log.changed()
        return data

    def close(self) -> None:
        self.stream.close()
        self.finish()

    async def aclose(self) -> None:
        await self.stream.aclose()
        self.finish()


def _awaitable(hook: Callable[[Any], None]) -> Callable[[Any], Any]:
    async def call(event: Any) -> None:
        hook(event)

    return call
