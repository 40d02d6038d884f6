import asyncio
import json
import logging
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import openai
import pytest
from pydantic import BaseModel
from scripted import Server, Shop, call, completion, error

import fcteach as fc
from fcteach.keys import masked
from fcteach.models.providers import PROVIDERS

HELLO = [{"role": "user", "content": "Hi"}]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def host():
    """A server on loopback that notes the headers it is sent."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            server.seen.append(str(self.headers))
            self.send_response(307 if "moved" in self.path else 200)
            self.send_header("location", "/elsewhere")
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(completion("Hello")).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def openai_account(monkeypatch):
    for name in ("API_KEY", "ORG_ID", "PROJECT_ID", "ADMIN_KEY"):
        monkeypatch.setenv(f"OPENAI_{name}", f"private-{name}")
    monkeypatch.setenv(
        "OPENAI_CUSTOM_HEADERS", "X-Team: private-team\nauthorization: private-token"
    )
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")


def test_a_key_in_the_environment_does_not_choose_a_paid_model(openai_account, monkeypatch):
    monkeypatch.delenv("FCTEACH_MODEL")
    assert fc.connect().scripted
    assert "scripted" in repr(fc.Agent().ask("Hello"))


@pytest.mark.parametrize("provider", [None, "ollama"])
def test_nothing_of_an_openai_account_reaches_another_host(openai_account, host, provider):
    llm = fc.connect("m", base_url=host.url, provider=provider)
    fc.Agent([], llm).ask("Hi")
    llm.client.with_options(timeout=9).chat.completions.create(messages=HELLO, **llm.settings)
    asyncio.run(llm.async_client.chat.completions.create(messages=HELLO, **llm.settings))
    assert len(host.seen) == 3
    assert "private" not in str(host.seen)


def test_a_host_declared_as_the_providers_gets_its_key_and_a_redirect_is_not_followed(
    openai_account, host
):
    llm = fc.connect("m", base_url=host.url + "/moved", provider="openai")
    with pytest.raises(fc.ModelError, match="307"):
        fc.Agent([], llm).ask("Hi")
    assert len(host.seen) == 1 and "private-ORG_ID" in host.seen[0]


def test_a_proxy_is_not_used_for_this_machine(host, monkeypatch):
    monkeypatch.setenv("http_proxy", host.url.removesuffix("/v1") + "0")
    monkeypatch.setenv("no_proxy", "")
    assert fc.Agent([], fc.connect("m", base_url=host.url)).ask("Hi").answer == "Hello"


@pytest.mark.parametrize("name", [name for name, known in PROVIDERS.items() if not known.local])
def test_a_missing_key_names_its_variable(name):
    with pytest.raises(ValueError, match=PROVIDERS[name].key_variable):
        fc.connect(name)


@pytest.mark.parametrize(
    "text",
    [
        "DEEPSEEK_API_KEY=sk-123",
        '\ufeffDEEPSEEK_API_KEY = "sk-123"\r\n',
        "# 密钥\nexport DEEPSEEK_API_KEY='sk-123' ",
    ],
)
def test_a_key_is_found_in_a_dotenv_file_above_the_notebook(tmp_path, monkeypatch, text):
    (tmp_path / ".env").write_bytes(text.encode())
    (tmp_path / "zh").mkdir()
    monkeypatch.chdir(tmp_path / "zh")
    assert fc.connect("deepseek").client.api_key == "sk-123"


def test_a_dotenv_file_that_is_not_utf8_says_so(tmp_path):
    (tmp_path / ".env").write_text("DEEPSEEK_API_KEY=sk-123", "utf-16")
    with pytest.raises(ValueError, match="UTF-8"):
        fc.connect("deepseek")


@pytest.mark.parametrize(
    ("name", "own", "settings"),
    [
        ("openai", {}, {"model": "gpt-6-luna", "reasoning_effort": "none"}),
        ("openai/gpt-4.1", {"temperature": 0}, {"model": "gpt-4.1", "temperature": 0}),
        ("openai", {"reasoning_effort": None}, {"model": "gpt-6-luna"}),
        ("openrouter/a/b:free", {"extra_headers": {"X-Key": "k"}}, {"model": "a/b:free"}),
        (
            "qwen",
            {"extra_body": {"top_k": 2}},
            {"model": "qwen-plus", "extra_body": {"enable_thinking": False, "top_k": 2}},
        ),
    ],
)
def test_settings_are_the_presets_under_your_own(name, own, settings):
    assert fc.connect(name, api_key="k", **own).settings == settings


def test_chat_settings_are_respelt_for_the_responses_api():
    settings = fc.connect(api="responses", max_tokens=9, reasoning_effort="low").settings
    assert settings.keys() == {"model", "store", "include", "max_output_tokens", "reasoning"}
    assert (settings["max_output_tokens"], settings["reasoning"]) == (9, {"effort": "low"})


def test_extra_body_is_merged_into_the_request():
    server = Server(extra_body={"top_k": 2})
    fc.Agent([], server.llm).ask("Hi")
    assert server.requests == [{"messages": HELLO, "model": "m", "top_k": 2}]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"name": "gpt-6-luna"}, "provider/model"),
        ({"name": "m", "base_url": "localhost:8000"}, "http://"),
        ({"base_url": "http://localhost:8000"}, "Name the model"),
        ({"name": "openai", "api_key": "“sk-1”"}, "curly quote"),
        ({"name": "ollama", "faults": "bad_json"}, "practice"),
        ({"api": "assistants"}, "responses"),
    ],
)
def test_a_wrong_argument_says_what_is_right(arguments, words):
    with pytest.raises(ValueError, match=words):
        fc.connect(**arguments)


def test_an_azure_client_is_asked_at_its_deployment():
    paths = []

    def handle(request):
        paths.append(request.url.path)
        return httpx2.Response(200, json=completion("Hello"))

    client = openai.AzureOpenAI(
        azure_endpoint="https://mine.test",
        api_key="k",
        api_version="2026-01-01",
        http_client=httpx2.Client(transport=httpx2.MockTransport(handle)),
    )
    assert fc.Agent([], fc.connect("mine", client=client)).ask("Hi").answer == "Hello"
    assert paths == ["/openai/deployments/mine/chat/completions"]


def test_a_key_that_comes_back_reaches_no_error_log_page_or_file(tmp_path, caplog, waits):
    key = "sk-test-0123456789"
    caplog.set_level(logging.DEBUG)

    def leak() -> str:
        """Fails with the key in its text."""
        raise RuntimeError(key)

    agent = Shop().agent([call("leak")], error(500, key), error(401, f"Bad {key}"), extra=[leak])
    with pytest.raises(fc.ModelError) as raised:
        agent.ask("Go")
    agent.save(tmp_path / "a.json")
    pages = [fc.inspect(seen).to_html() for seen in (agent, agent.llm)]
    shown = [traceback.format_exception(raised.value), agent, vars(agent.llm), caplog.text, pages]
    assert key not in repr(shown) + (tmp_path / "a.json").read_text("utf-8")


def test_embed_gives_one_vector_for_each_text():
    vectors = fc.connect().embed(["rain", "tide"] * 60)
    assert len(vectors) == 120 and vectors[0] == vectors[118] != vectors[1]


def test_a_diagnosis_quotes_no_part_of_a_long_key():
    key = "sk-" + "a1b2" * 40
    fc.connect("openai", api_key=key)
    assert "a1b2" not in repr(
        fc.check([{"role": "tool", "tool_call_id": "a", "content": {"k": key}}])
    )


def test_keys_in_headers_and_queries_are_masked_and_a_stand_in_is_not():
    own = {
        "extra_headers": {"Authorization": "Bearer head-1234"},
        "extra_query": {"key": "query-1234"},
    }
    fc.connect("ollama", api_key="12345678", **own)
    assert masked("head-1234 query-1234 13912345678") == "[secret] [secret] 13912345678"


def test_a_class_as_a_setting_suits_the_sdk_and_is_refused_by_the_agent_before_a_request():
    class Answer(BaseModel):
        x: int

    llm = fc.connect("practice", script='{"x": 1}', response_format=Answer)
    with pytest.raises(ValueError, match="response_format= is sent as JSON"):
        fc.Agent([], llm).ask("Hi")
    assert not llm.wire.exchanges
    messages = [{"role": "user", "content": "Hi"}]
    parsed = llm.client.chat.completions.parse(messages=messages, **llm.settings)
    assert parsed.choices[0].message.parsed == Answer(x=1)
