"""Why there was no usable reply, what to do about it, and whether trying again can help.

The trying itself is in the `retry` and `trim` guards. Lesson 6 meets a 429.
"""

import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from fcteach.keys import masked
from fcteach.models.providers import Provider
from fcteach.text import sendable, shortened

# For each kind of failure: can the same request succeed later, and the next step.
KINDS = {
    "rate_limit": (True, "Wait a little, then call agent.resume()."),
    "server": (True, "The fault is the server's. Call agent.resume() later."),
    "connection": (True, "Check the address, the network and that the server is running."),
    "bad_reply": (True, "Call agent.resume(). If it goes on, check base_url and the model name."),
    "quota": (False, "The account is out of credit. Check its billing, then call agent.resume()."),
    "auth": (False, "Check {key}, and that it may use this model."),
    "not_found": (False, "Check the model name and base_url."),
    "overflow": (False, "The context is full. Ask something shorter, or offer fewer tools."),
    "filtered": (False, "Ask in other words."),
    "needs_responses": (False, 'For tools, use the Responses API: connect(..., api="responses").'),
    "not_recorded": (False, "Send what was recorded, or use a real model: fc.connect(name)."),
    "bad_request": (False, "Check the settings, and see the request with fc.inspect(llm)."),
}
# Servers share no code for these, so their wording is all there is.
OVERFLOW = re.compile(
    r"context[ _](window|length|size)|(prompt|input) is too long|input token count|input length"
    r"|reduce the length|model token limit|too large for model|too many tokens",
    re.IGNORECASE,
)
NO_CREDIT = re.compile(
    r"insufficient[ _](quota|balance|credit)|credit[ _]balance|exceeded_current_quota|arrearage"
    r"|spend_limit|hard_limit",
    re.IGNORECASE,
)
FILTERED = re.compile("content_filter|data_?inspection_?failed|content exists risk", re.IGNORECASE)


class ModelError(Exception):
    """No usable reply came. The agent stays usable: `ask` or `resume` after mending the cause."""

    def __init__(
        self,
        cause: str,
        kind: str = "bad_reply",
        status: int | None = None,
        wait: float | None = None,
        key: str = "the API key",
    ) -> None:
        self.cause = shortened(masked(sendable(cause)), 600)
        self.kind, self.status, self.wait = kind, status, wait
        self.may_pass, next_step = KINDS[kind]
        super().__init__(f"{self.cause}\n{next_step.format(key=key)}")


class EmptyReply(ModelError):
    """The server did its part, and the model said nothing."""


class Refusal(Exception):
    """An error as the server sent it, with any status, even 200."""

    def __init__(self, body: Any, status: int = 200, headers: Mapping[str, str] = {}) -> None:
        if isinstance(body, list) and body:  # Gemini
            body = body[0]
        if isinstance(body, dict):
            body = body.get("error") or body
        self.error: dict[str, Any] = body if isinstance(body, dict) else {"message": body}
        code = str(self.error.get("code"))
        self.status = int(code) if status == 200 and re.fullmatch("[45][0-9]{2}", code) else status
        self.wait = _retry_after(headers, str(self.error))

    def explained(self, provider: Provider) -> ModelError:
        words = str(self.error.get("message") or self.error)
        if "metadata" in self.error:  # OpenRouter keeps the upstream's own words there
            words += f" {self.error['metadata']}"
        key = f"the API key ({provider.key_variable or 'api_key='})"
        cause = f"The server answered {self.status}: {words}"
        return ModelError(cause, self._kind(provider), self.status, self.wait, key)

    def _kind(self, provider: Provider) -> str:
        status = self.status
        words = str(self.error | {"failed_generation": None})  # the model's words prove nothing
        if self.error.get("code") == "not_recorded":
            return "not_recorded"
        if status == 429 and provider.throttles_as_quota:
            return "rate_limit"
        if NO_CREDIT.search(words) or (status == 402 and self.wait is None):
            return "quota"
        if status in (402, 429):
            return "rate_limit"
        if status in (401, 403) or re.search("api.key.(not.valid|invalid)", words, re.IGNORECASE):
            return "auth"
        if status == 400 and FILTERED.search(words):
            return "filtered"
        if status == 413 or OVERFLOW.search(words):
            return "overflow"
        if "tool_use_failed" in words:  # Groq reports the model's slip as a 400
            return "bad_reply"
        if self.error.get("param") == "reasoning_effort" and provider.name == "openai":
            return "needs_responses"
        if "/v1/responses" in words and status == 400:
            return "needs_responses"
        if status in (200, 408, 409) or status >= 500:
            return "server"
        return "not_found" if status == 404 or status < 400 else "bad_request"


def _retry_after(headers: Mapping[str, str], words: str) -> float | None:
    number = r"\d+(?:\.\d+)?"
    after = headers.get("retry-after", "")
    if re.fullmatch(number, milliseconds := headers.get("retry-after-ms", "")):
        return float(milliseconds) / 1000
    if re.fullmatch(number, after):
        return float(after)
    if date := parsedate_tz(after):
        return max(mktime_tz(date) - time.time(), 0)
    in_body = re.search(rf"retryDelay\W+({number})s", words)  # Gemini
    return float(in_body[1]) if in_body else None
