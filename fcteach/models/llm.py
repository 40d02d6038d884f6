"""A connected model: send one request, and get one reply or a `ModelError`.

It never retries and keeps no conversation. `connection` makes one; lesson 1 uses its `client`.
"""

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import httpx2
import openai
from pydantic_core import to_json

from fcteach.models import chat, responses
from fcteach.models.errors import EmptyReply, ModelError, Refusal
from fcteach.models.providers import Provider
from fcteach.models.reply import Message, Reply
from fcteach.models.stream import Draft, events
from fcteach.models.wire import WireLog
from fcteach.threads import in_background, wait_for

APIS = {"chat": chat, "responses": responses}
DEAF_SOCKETS = sys.platform == "win32"  # there, an interrupt does not end a wait for the server
OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


@dataclass(eq=False, repr=False)
class LLM:
    client: openai.OpenAI
    settings: dict[str, Any]
    provider: Provider
    api: str
    label: str
    context_tokens: int
    make_async_client: Callable[[], openai.AsyncOpenAI]
    server: Any = None  # what answers in place of a real server: the practice model, or a recording

    def __post_init__(self) -> None:
        self.wire = WireLog.of(self.client)
        self.origin = f"{self.provider.name or self.address} {self.api}"

    @property
    def address(self) -> str:
        return self.client.base_url.netloc.decode()

    @property
    def scripted(self) -> bool:
        return self.provider.name == "practice"

    @cached_property
    def async_client(self) -> openai.AsyncOpenAI:
        """The same connection, for frameworks that are async."""
        client = self.make_async_client()
        self.wire.watch(client)
        return client

    def reply(
        self,
        messages: list[Message],
        tools: list[Message],
        settings: dict[str, Any],
        draft: Draft | None = None,
        on_pause: Callable[[], None] = lambda: None,
    ) -> Reply:
        """Given a draft, the reply is streamed into it."""
        for key, value in settings.items():
            if isinstance(value, type):  # which suits only the SDK's own `parse`
                raise ValueError(f"{key}= is sent as JSON, so give a dict, not the class {value}.")
        api = APIS[self.api]
        body = api.request_body(messages, tools) | (api.STREAM_OPTIONS if draft else {}) | settings
        body |= body.pop("extra_body", None) or {}
        if not tools:  # servers refuse an empty list, and the options that go with one
            for key in ("tools", "tool_choice", "parallel_tool_calls"):
                body.pop(key, None)
        if self.provider.name == "mistral":  # it refuses the option, and reports usage without it
            body.pop("stream_options", None)
        with self._failures_explained():
            response = self._post(api.PATH, body)
        with closing(response):
            reply = self._read(response, draft, on_pause)
        reply.model, reply.origin = self.label, self.origin
        written = reply.usage and reply.usage["completion_tokens"]
        if written and any(written == body.get(limit) for limit in OUTPUT_LIMITS):
            reply.finish_reason = "length"  # vLLM reports a cut-off call as finished
        return _usable(reply)

    def embed(self, texts: list[str], model: str | None = None) -> list[list[float]]:
        """Vectors from the server's embeddings endpoint, by default from the connected model."""
        vectors = []
        size = 10 if self.provider.name == "qwen" else 100  # the most that servers take at once
        for start in range(0, len(texts), size):
            with self._failures_explained():
                answer = self.client.embeddings.create(
                    input=texts[start : start + size],
                    model=model or self.settings["model"],
                    encoding_format="float",
                )
            if not getattr(answer, "data", None):
                raise ModelError(f"The server's answer holds no vectors: {answer!r}")
            vectors += [item.embedding for item in answer.data]
        return vectors

    def _post(self, path: str, body: dict[str, Any]) -> httpx2.Response:
        # Sending bytes skips the SDK's walk over the whole history, which is most of its time.
        # Azure's client needs the dict, to find the deployment's name in it.
        azure = isinstance(self.client, openai.AzureOpenAI)
        payload: dict[str, Any] = {"body": body} if azure else {"content": to_json(body)}
        post = partial(
            self.client.post,
            path,
            cast_to=httpx2.Response,
            options={"max_retries": 0},
            stream=body.get("stream", False),
            **payload,
        )
        response: httpx2.Response = wait_for(in_background(post)) if DEAF_SOCKETS else post()
        return response

    def _read(
        self, response: httpx2.Response, draft: Draft | None, on_pause: Callable[[], None]
    ) -> Reply:
        api, kind = APIS[self.api], response.headers.get("content-type", "")
        streamed = not re.search("json|html", kind)
        try:
            if draft and streamed:  # it calls your code, whose failures are not the server's
                document = api.read_stream(self._events(response, on_pause), draft)
            else:
                with self._failures_explained():
                    document = json.loads(response.read())
            reply: Reply = api.read_reply(document)
        except Refusal as refusal:
            raise refusal.explained(self.provider) from None
        if draft and not streamed:  # some servers ignore `stream`
            draft.add(reply.message)
        return reply

    def _events(self, response: httpx2.Response, on_pause: Callable[[], None]) -> Iterator[Any]:
        with self._failures_explained():
            yield from events(response.iter_bytes(), on_pause)

    @contextmanager
    def _failures_explained(self) -> Iterator[None]:
        # `from None` throughout: the SDK's own exception may quote a key.
        try:
            yield
        except openai.APIStatusError as error:
            sent = Refusal(error.body, error.status_code, error.response.headers)
            raise sent.explained(self.provider) from None
        except (openai.APIError, httpx2.HTTPError) as error:
            root = error.__cause__ or error
            cause = f"The connection to {self.address} failed: {type(root).__name__} {root}"
            raise ModelError(cause, "connection") from None
        except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
            start = getattr(error, "doc", "")[:200]
            raise ModelError(f"The answer of {self.address} is not JSON: {start!r}") from None

    def __repr__(self) -> str:
        return f"<LLM {self.label}>"


def _usable(reply: Reply) -> Reply:
    if "tool_calls" in reply.message or (reply.message["content"] or "").strip():
        return reply
    if reply.finish_reason == "content_filter":
        raise ModelError("The server's content filter withheld the reply.", "filtered")
    if reply.finish_reason == "length":
        raise EmptyReply(
            "The model reached its output limit before it said anything.", "bad_request"
        )
    raise EmptyReply("The reply holds neither text nor calls.")
