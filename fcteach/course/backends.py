"""What example tools stand on: SQLite in memory, and a REST API on loopback.

Nothing is kept on disk, and nobody logs in. Lessons 11 and 12.
"""

import sqlite3
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import httpx2

from fcteach.practice.loopback import serve


class Database:
    """Any thread may use it: `db.query("SELECT * FROM orders WHERE id = ?", order_id)`."""

    def __init__(self, script: str) -> None:
        self._connection = sqlite3.connect(":memory:", check_same_thread=False)
        self._connection.row_factory = sqlite3.Row
        self._connection.executescript(script)
        self._lock = threading.Lock()

    def query(self, sql: str, *values: object) -> list[dict[str, Any]]:
        with self._lock, self._connection:
            return [dict(row) for row in self._connection.execute(sql, values)]


class RestAPI:
    """Serves `{"GET /path": function}` at `.url` until `.close()`. Query fields are arguments."""

    def __init__(self, routes: dict[str, Callable[..., object]]) -> None:
        def handle(request: httpx2.Request) -> httpx2.Response:
            if not (route := routes.get(f"{request.method} {request.url.path}")):
                return httpx2.Response(404, json={"error": "There is no such route."})
            try:
                return httpx2.Response(200, json=route(**request.url.params))
            except (TypeError, ValueError) as error:
                return httpx2.Response(400, json={"error": str(error)})

        stack = ExitStack()
        self.url = stack.enter_context(serve(handle, port=0))
        self.client = stack.enter_context(httpx2.Client(base_url=self.url, trust_env=False))
        self.close = stack.close
