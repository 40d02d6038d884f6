"""`fcteach lab --local`: get a model ready in the learner's own Ollama.

Ollama silently cuts a conversation to its context, which no request through `/v1` can widen. So the
lessons use a derived model: the same weights, with a known context. It never starts Ollama itself.
No lesson teaches it.
"""

import json
import re
import shutil

import httpx2
from tqdm import tqdm

from fcteach.cli import show
from fcteach.i18n import say
from fcteach.models.providers import PROVIDERS

CONTEXT_TOKENS = 16_384
SIZES = {"qwen3:4b": "2.5 GB"}  # Ollama tells a size only once the download has begun


def prepare(name: str | None) -> dict[str, str]:
    """The environment variables that make `fc.connect()` use the model."""
    ollama = PROVIDERS["ollama"]
    model = ollama.model if name in (None, "ollama") else str(name).removeprefix("ollama/")
    address = ollama.base_url.removesuffix("/v1")
    try:
        with httpx2.Client(base_url=address, timeout=300, trust_env=False) as client:
            derived, tokens = derive(client, model)
    except httpx2.ConnectError:
        if shutil.which("ollama"):
            raise ValueError(say("Ollama is not running. Open it, or run: ollama serve")) from None
        raise ValueError(say("Install Ollama first: https://ollama.com/download")) from None
    except httpx2.HTTPError as error:
        raise ValueError(failure(error)) from None
    show(say("Using {model}, with a context of {n} tokens.", model=derived, n=tokens))
    return {"FCTEACH_MODEL": f"ollama/{derived}", "FCTEACH_CONTEXT_TOKENS": str(tokens)}


def derive(client: httpx2.Client, model: str) -> tuple[str, int]:
    if client.post("/api/show", json={"model": model}).status_code == 404:
        pull(client, model)
    facts = client.post("/api/show", json={"model": model}).raise_for_status().json()
    if "tools" not in facts.get("capabilities", ["tools"]):
        raise ValueError(say("{model} cannot call tools. Choose one that can.", model=model))
    info = facts.get("model_info", {})
    longest = info.get(f"{info.get('general.architecture')}.context_length", CONTEXT_TOKENS)
    tokens = min(CONTEXT_TOKENS, longest)
    derived = "fcteach-" + re.sub(r"[^\w.]+", "-", model.removeprefix("fcteach-"))
    recipe = {"model": derived, "from": model, "parameters": {"num_ctx": tokens}, "stream": False}
    client.post("/api/create", json=recipe).raise_for_status()
    return derived, tokens


def pull(client: httpx2.Client, model: str) -> None:
    size = SIZES.get(model) or say("usually several GB")
    try:
        answer = input(say("Download {model} ({size})? [y/N] ", model=model, size=size))
    except EOFError:
        answer = ""
    if answer.strip().lower() not in ("y", "yes", "是"):
        raise ValueError(say("Nothing was downloaded. --model NAME uses a model that you have."))
    layers = {}
    with (
        client.stream("POST", "/api/pull", json={"model": model}) as response,
        tqdm(unit="B", unit_scale=True) as bar,
    ):
        for event in map(json.loads, response.iter_lines()):
            if "error" in event:
                raise ValueError(failure(event["error"]))
            layers[event.get("digest")] = event
            bar.total = sum(layer.get("total", 0) for layer in layers.values())
            bar.update(sum(layer.get("completed", 0) for layer in layers.values()) - bar.n)


def failure(cause: object) -> str:
    return say("Ollama failed: {cause}\nCheck the name and the network, then retry.", cause=cause)
