"""`connect`: from a name to an SDK client, with each key sent to its own host and no other.

It makes no request. `docs/providers.md` has the names. Every lesson starts with it.
"""

import os
import re
from copy import deepcopy
from dataclasses import replace
from typing import Any

import httpx2
import openai

from fcteach.keys import keep_secret, setting
from fcteach.models import responses
from fcteach.models.llm import APIS, LLM
from fcteach.models.providers import LOOPBACK, PROVIDERS, Provider

PRACTICE_OPTIONS = ("faults", "lenient", "script", "context_tokens")
CLIENT_OPTIONS = {
    "timeout": "timeout",
    "max_retries": "max_retries",
    "extra_headers": "default_headers",
    "extra_query": "default_query",
}


def connect(
    name: str | None = None,
    *,
    base_url: str | None = None,
    api_key: str | None = None,
    provider: str | None = None,
    client: openai.OpenAI | None = None,
    api: str = "chat",
    **settings: Any,
) -> LLM:
    """Connect to "practice", a provider, "provider/model", or a model of your own server.

    Other keywords, such as `temperature`, go into each request.
    """
    if api not in APIS:
        raise ValueError(f'There is no api={api!r}. Use "chat" or "responses".')
    if client is not None and (base_url or api_key or not isinstance(client, openai.OpenAI)):
        raise ValueError("client= takes an openai.OpenAI, which has its own base_url and api_key.")
    own_server = base_url is not None or client is not None
    known, model = _chosen(name, provider, own_server)
    options = {CLIENT_OPTIONS[key]: settings.pop(key) for key in CLIENT_OPTIONS if key in settings}
    server = None
    if known.name == "practice" and not own_server:
        from fcteach.practice import PracticeServer

        server = PracticeServer(**{k: settings.pop(k) for k in PRACTICE_OPTIONS if k in settings})
    elif misplaced := settings.keys() & PRACTICE_OPTIONS:
        raise ValueError(f'{min(misplaced)}= works only with connect("practice").')
    if client is None:
        url = known.base_url if base_url is None else base_url
        client = _client(known, url, api_key, options, server)
    elif options:
        client = client.with_options(**options)
    keep_secret(client.api_key, client.organization, client.project)
    for field, value in {**client.default_headers, **client.default_query}.items():
        if re.search("key|token|auth|secret", field, re.IGNORECASE):
            keep_secret(value)
    label = f"{known.name}/{model}".rstrip("/") if known.name else model
    return LLM(
        client,
        _with_presets(known, model, api, settings),
        known,
        api,
        label="practice model (scripted)" if known.name == "practice" else label,
        context_tokens=_context_tokens(known),
        make_async_client=lambda: _async_twin(client, server),
        server=server,
    )


def through(llm: LLM, server: Any, label: str) -> LLM:
    """A copy of `llm` whose requests all go to `server.handle`, in this process."""
    http_client = openai.DefaultHttpxClient(**_http_options(llm.client.base_url, server))
    client = llm.client.with_options(http_client=http_client)
    return replace(
        llm,
        client=client,
        settings=dict(llm.settings),
        label=label,
        make_async_client=lambda: _async_twin(client, server),
        server=server,
    )


def _chosen(name: str | None, provider: str | None, own_server: bool) -> tuple[Provider, str]:
    if provider is None and own_server:
        if not name:
            raise ValueError('Name the model of that server: connect("its-name", base_url=...).')
        return Provider(), name
    if provider is None:
        provider, _, name = (name or setting("FCTEACH_MODEL") or "practice").partition("/")
    known = PROVIDERS.get(provider.strip().lower().replace(".", ""))
    if known is None:
        raise ValueError(
            f'There is no provider {provider!r}. Write "provider" or "provider/model" with one of '
            f"{', '.join(PROVIDERS)}; or give base_url= for another server."
        )
    return known, name or known.model


def _with_presets(known: Provider, model: str, api: str, own: dict[str, Any]) -> dict[str, Any]:
    matching = [preset for names, preset in known.presets.items() if re.fullmatch(names, model)]
    presets = deepcopy(responses.PRESETS if api == "responses" else next(iter(matching), {}))
    own = responses.own_spelling(own) if api == "responses" else own
    settings = {"model": model, **presets, **own}
    if "extra_body" in presets:
        settings["extra_body"] = presets["extra_body"] | (own.get("extra_body") or {})
    if "stream" in settings:
        raise ValueError("Streaming is the agent's choice: fc.Agent(..., stream=True).")
    unset = openai.Omit | openai.NotGiven | None
    return {key: value for key, value in settings.items() if not isinstance(value, unset)}


def _context_tokens(known: Provider) -> int:
    given = setting("FCTEACH_CONTEXT_TOKENS") if known.cuts_silently else None
    if given and not given.isdecimal():
        raise ValueError(f"FCTEACH_CONTEXT_TOKENS is {given!r}. Set it to a number, such as 8192.")
    return int(given) if given else known.context_tokens


def _key(known: Provider, given: str | None) -> str:
    key = (given or "").strip() or (known.key_variable and setting(known.key_variable))
    if not key and known.key_variable and not known.local:
        raise ValueError(
            f"{known.name} needs a key. Set {known.key_variable} in the environment, or put the "
            f"line {known.key_variable}=your-key in a file named .env in this folder."
        )
    if key and not re.fullmatch("[!-~]+", key):
        raise ValueError(
            f"The key ({known.key_variable or 'api_key='}) holds a space, a curly quote or another "
            "character that no key has. Copy it again."
        )
    return key or "none"


def _client(
    known: Provider, url: str, api_key: str | None, options: dict[str, Any], server: Any
) -> openai.OpenAI:
    if not url.startswith(("http://", "https://")):
        raise ValueError('base_url must begin with http:// or https://, and often ends in "/v1".')
    key = _key(known, api_key)
    headers: dict[str, Any] = {}
    if known.name == "openai":
        options |= {
            "organization": setting("OPENAI_ORG_ID"),
            "project": setting("OPENAI_PROJECT_ID"),
        }
    else:
        # The SDK reads these from the environment, again in every copy, for whatever host it has.
        custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
        names = [line.partition(":")[0].strip() for line in custom]
        names = [name for name in names if name.lower() not in ("authorization", "content-type")]
        headers = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *names], openai.omit)
        headers["Authorization"] = f"Bearer {key}"
    headers |= options.pop("default_headers", None) or {}
    http_client = openai.DefaultHttpxClient(**_http_options(httpx2.URL(url), server))
    return openai.OpenAI(
        base_url=url, api_key=key, default_headers=headers, http_client=http_client, **options
    )


def _async_twin(client: openai.OpenAI, server: Any) -> openai.AsyncOpenAI:
    if type(client) is not openai.OpenAI:
        raise ValueError(f"Make the async twin of your {type(client).__name__} yourself.")
    own = client.default_headers.items()
    return openai.AsyncOpenAI(
        base_url=client.base_url,
        api_key=client.api_key,
        timeout=client.timeout,
        max_retries=client.max_retries,
        default_headers={k: v for k, v in own if not k.startswith("X-Stainless")},  # type: ignore[misc]
        default_query=client.default_query,
        http_client=openai.DefaultAsyncHttpxClient(**_http_options(client.base_url, server)),
    )


def _http_options(url: httpx2.URL, server: Any) -> dict[str, Any]:
    return {
        "transport": server and httpx2.MockTransport(server.handle),
        "follow_redirects": False,  # a redirect would carry custom headers to another host
        "trust_env": url.host not in LOOPBACK,
    }
