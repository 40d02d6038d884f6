"""Finding API keys, and keeping them out of errors, logs, pages and files.

Only secrets that `connect` has seen can be masked. Others, such as a password in a tool, cannot.
The start page, before lesson 1, says where a key goes.
"""

import os
import re

MASK = "[secret]"
SECRET_NAME = re.compile(r"(api_?key|access_?key|token|secret|secret_key|password)$", re.I)
# What people give a server that needs no key. Masking these would garble ordinary text.
STAND_IN = re.compile(
    r".{,7}|[a-z]{,19}|\d{,19}|lm.studio|llama.cpp|not?[-_](needed|required|used|api.key)", re.I
)

_secrets: set[str] = set()


def setting(variable: str) -> str | None:
    """A variable from the environment, else from the nearest `.env` at or above this folder."""
    from dotenv import dotenv_values, find_dotenv

    value = os.environ.get(variable)
    if not value and (path := find_dotenv(usecwd=True)):
        try:
            value = dotenv_values(path, encoding="utf-8-sig").get(variable)
        except UnicodeError:
            raise ValueError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    return (value or "").strip() or None


def keep_secret(*values: object) -> None:
    for value in values:
        secret = value.rpartition(" ")[2] if isinstance(value, str) else ""  # less any "Bearer "
        if not STAND_IN.fullmatch(secret):
            _secrets.add(secret)


def masked(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text
