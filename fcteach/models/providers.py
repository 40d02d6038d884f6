"""The providers, as data.

Their rules for histories are in `pairing.quirks`, and `docs/providers.md` says which facts have
been run. No lesson needs a provider.
"""

from dataclasses import dataclass, field
from typing import Any

LOOPBACK = ("localhost", "127.0.0.1", "::1")  # no proxy reaches these


@dataclass(frozen=True)
class Provider:
    name: str | None = None  # None: a server of which we know only the address
    base_url: str = ""
    key_variable: str | None = None
    model: str = ""
    presets: dict[str, dict[str, Any]] = field(default_factory=dict)  # by a pattern of model names
    context_tokens: int = 100_000
    local: bool = False  # needs no key
    picky: bool = False  # refuses parts of its own replies, so every history is repaired for it
    throttles_as_quota: bool = False  # its per-minute 429 reads like an empty account
    cuts_silently: bool = False  # answers 200 to a request that does not fit its context


_TABLE = [
    Provider("practice", "http://practice.invalid/v1", model="practice", local=True),
    Provider(
        "deepseek",
        "https://api.deepseek.com",
        "DEEPSEEK_API_KEY",
        "deepseek-flash",
        presets={".*": {"extra_body": {"thinking": {"type": "disabled"}}}},
    ),
    Provider(
        "qwen",
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        "DASHSCOPE_API_KEY",
        "qwen-plus",
        presets={"(?!.*thinking)qwen.*": {"extra_body": {"enable_thinking": False}}},
        throttles_as_quota=True,
    ),
    Provider("kimi", "https://api.moonshot.ai/v1", "MOONSHOT_API_KEY", "kimi-k2.6"),
    Provider(
        "openai",
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        "gpt-6-luna",
        # On Chat Completions these take tools only with reasoning off.
        presets={r"gpt-(5\.|[6-9]).*": {"reasoning_effort": "none"}},
    ),
    Provider(
        "gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai/",
        "GEMINI_API_KEY",
        "gemini-flash-latest",
        throttles_as_quota=True,
    ),
    Provider("anthropic", "https://api.anthropic.com/v1/", "ANTHROPIC_API_KEY", "claude-haiku-4-5"),
    Provider(
        "mistral",
        "https://api.mistral.ai/v1",
        "MISTRAL_API_KEY",
        "mistral-small-latest",
        picky=True,
    ),
    Provider(
        "groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY", "openai/gpt-oss-120b", picky=True
    ),
    Provider(
        "openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "openai/gpt-oss-120b"
    ),
    Provider(
        "ollama",
        "http://localhost:11434/v1",
        "OLLAMA_API_KEY",
        "qwen3:4b",
        context_tokens=4096,
        local=True,
        cuts_silently=True,
    ),
    # These two serve one model, and take an empty name to mean that one.
    Provider("vllm", "http://localhost:8000/v1", "VLLM_API_KEY", local=True),
    Provider("llamacpp", "http://localhost:8080/v1", "LLAMA_API_KEY", local=True),
]
PROVIDERS = {str(provider.name): provider for provider in _TABLE}
