"""A scripted server in a process of its own, which does as little as it can for each request.

A plan is the replies to send, in order. The requests are kept, to be checked after the clock stops.
"""

import json
import multiprocessing
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

ENVELOPE = {"id": "r", "created": 1, "model": "m"}
USAGE = {"prompt_tokens": 9, "completion_tokens": 5, "total_tokens": 14}


def call(name: str, arguments: Any, id: str) -> dict[str, Any]:
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {"id": id, "type": "function", "function": {"name": name, "arguments": text}}


def response(body: Any, status: int = 200, kind: str = "application/json") -> bytes:
    data = (body if isinstance(body, str) else json.dumps(body)).encode()
    head = f"HTTP/1.1 {status} X\r\ncontent-type: {kind}\r\ncontent-length: {len(data)}\r\n\r\n"
    return head.encode() + data


def reply(said: str | list[Any], finish: str = "", **changes: Any) -> bytes:
    message = {"content": said} if isinstance(said, str) else {"content": None, "tool_calls": said}
    finish = finish or ("stop" if isinstance(said, str) else "tool_calls")
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
    whole = {"object": "chat.completion", "choices": [choice], "usage": USAGE}
    return response(ENVELOPE | whole | changes)


def stream(deltas: list[dict[str, Any]], buffered: bool) -> bytes:
    deltas = [{"role": "assistant", **deltas[0]}, *deltas[1:]]
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    chunks = [{"choices": [choice]} for choice in choices]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}], "usage": USAGE})
    lines = [json.dumps(ENVELOPE | {"object": "chat.completion.chunk"} | c) for c in chunks]
    events = [f"data: {line}\n\n".encode() for line in [*lines, "[DONE]"]]
    if buffered:
        return response(b"".join(events).decode(), kind="text/event-stream")
    # One HTTP chunk for each event, as real servers send them.
    body = b"".join(b"%x\r\n%b\r\n" % (len(event), event) for event in [*events, b""])
    head = (
        b"HTTP/1.1 200 X\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
    )
    return head + body


class Server:
    def __init__(self, pipe: Connection) -> None:
        self.pipe = pipe
        self.url = f"http://127.0.0.1:{pipe.recv()}/v1"

    def play(self, plan: list[bytes]) -> list[bytes]:
        """Start on a new plan, and return the requests that the last one got."""
        self.pipe.send(plan)
        return self.pipe.recv()


@contextmanager
def running() -> Iterator[Server]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=[theirs], daemon=True)
    process.start()
    try:
        yield Server(ours)
    finally:
        process.kill()


def _serve(pipe: Connection) -> None:
    plan: list[bytes] = []
    requests: list[bytes] = []

    def talk(connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with connection, connection.makefile("rb") as incoming, suppress(OSError):
            length = 0
            for line in incoming:
                if line.lower().startswith(b"content-length:"):
                    length = int(line[15:])
                elif line == b"\r\n":
                    requests.append(incoming.read(length))
                    out_of_plan = response({"error": {"message": "The plan is over."}}, 400)
                    connection.sendall(plan.pop(0) if plan else out_of_plan)

    def accept(listener: socket.socket) -> None:
        while True:
            threading.Thread(target=talk, args=[listener.accept()[0]], daemon=True).start()

    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=accept, args=[listener], daemon=True).start()
    pipe.send(listener.getsockname()[1])
    while True:
        plan[:] = pipe.recv()
        received, requests[:] = requests[:], []  # first, since the next request follows the send
        pipe.send(received)
