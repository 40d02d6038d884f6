import asyncio
import json
from datetime import date
from itertools import count

import httpx2
import openai
import pytest

import fcteach as fc
from fcteach import storage
from fcteach.course import describing
from fcteach.course.examples import TOOLS

KEY = "sk-recording-test-0123456789"
QUESTION = "What is the weather in Tianjin and Dalian?"
HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "replies.json"


def hosted(handle, name="acme-1", **settings):
    http_client = httpx2.Client(transport=httpx2.MockTransport(handle))
    client = openai.OpenAI(base_url="http://acme.invalid/v1", api_key=KEY, http_client=http_client)
    return fc.connect(name, client=client, max_retries=0, **settings)


def completion(text):
    choice = {
        "index": 0,
        "finish_reason": "stop",
        "message": {"role": "assistant", "content": text},
    }
    return httpx2.Response(200, json={"choices": [choice]})


def counting(start=1):
    numbers = count(start)
    return lambda request: completion(f"reply {next(numbers)}")


def hello(llm):
    return llm.client.chat.completions.create(messages=HELLO, **llm.settings).choices[0].message


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("stream", [False, True])
def test_a_conversation_replays_as_it_was_recorded(path, api, stream):
    first = fc.Agent(TOOLS, fc.record(fc.connect("practice", api=api), path), stream=stream)
    answer = first.ask(QUESTION).answer
    again = fc.Agent(TOOLS, fc.replay(path), stream=stream)
    assert again.ask(QUESTION).answer == answer
    assert again.messages == first.messages and len(again.trace.calls) == 2
    assert again.llm.scripted


def test_the_label_names_the_model_and_the_date_wherever_a_reply_is_shown(path):
    fc.Agent([], fc.record(hosted(counting()), path)).ask("Hello")
    llm = fc.replay(path)
    assert llm.label == f"acme-1, recorded {date.today()}"
    assert llm.label in repr(fc.Agent([], llm).ask("Hello"))


def test_a_hand_written_loop_and_an_async_client_replay_too(path):
    hello(fc.record(hosted(counting(), temperature=0.3), path))
    llm = fc.replay(path)
    assert hello(llm).content == "reply 1"
    pending = llm.async_client.chat.completions.create(messages=HELLO, **llm.settings)
    assert asyncio.run(pending).choices[0].message.content == "reply 1"
    assert len(llm.wire.exchanges) == 2


def test_identical_requests_get_their_own_replies_in_turn(path):
    llm = fc.record(hosted(counting()), path)
    assert [hello(llm).content for _ in range(3)] == ["reply 1", "reply 2", "reply 3"]
    llm = fc.replay(path)
    assert [hello(llm).content[-1] for _ in range(4)] == ["1", "2", "3", "1"]


@pytest.mark.parametrize(
    "change", [{"question": "Hi"}, {"tools": TOOLS}, {"system": "Be brief."}, {"stream": True}]
)
def test_a_request_that_was_not_recorded_is_an_error_at_once(path, change):
    fc.Agent([], fc.record(hosted(counting()), path)).ask("Hello")
    question, llm = change.pop("question", "Hello"), fc.replay(path)
    with pytest.raises(fc.ModelError, match=r"not in the recording \(acme-1") as caught:
        fc.Agent(llm=llm, **change).ask(question)
    assert caught.value.kind == "not_recorded" and len(llm.wire.exchanges) == 1


def test_the_sdk_does_not_retry_a_request_that_was_not_recorded(path):
    hello(fc.record(hosted(counting()), path))
    llm = fc.replay(path)
    with pytest.raises(openai.NotFoundError, match="not in the recording"):
        llm.client.chat.completions.create(messages=HELLO, temperature=2, **llm.settings)
    assert len(llm.wire.exchanges) == 1


def test_the_key_reaches_the_server_and_never_the_file(path):
    llm = hosted(lambda request: completion(request.headers["authorization"]), user=KEY)
    assert hello(fc.record(llm, path)).content == f"Bearer {KEY}"
    assert KEY not in path.read_text("utf-8")


def test_a_paid_providers_recording_replays_with_no_key(path):
    client = hosted(counting()).client
    fc.Agent([], fc.record(fc.connect("deepseek-x", client=client, provider="deepseek"), path)).ask(
        "Hello"
    )
    assert fc.Agent([], fc.replay(path)).ask("Hello").answer == "reply 1"


def test_a_passing_failure_is_left_out_and_a_400_is_kept(path):
    llm = fc.record(fc.connect("practice", faults="rate_limit"), path)
    answer = fc.Agent(TOOLS, llm).ask(QUESTION).answer
    orphan = [{"role": "tool", "tool_call_id": "x", "content": "1"}]
    for model in (lambda: llm, lambda: fc.replay(path)):
        with pytest.raises(openai.BadRequestError):
            model().client.chat.completions.create(messages=orphan, **llm.settings)
    assert fc.Agent(TOOLS, fc.replay(path), without="retry").ask(QUESTION).answer == answer


def test_recording_again_adds_and_an_interrupt_loses_nothing(path, monkeypatch):
    hello(fc.record(hosted(counting()), path))
    llm = fc.record(hosted(counting(2)), path)
    hello(llm)

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(storage.os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        hello(llm)
    llm = fc.replay(path)
    assert [hello(llm).content[-1] for _ in range(4)] == ["1", "2", "3", "1"]
    assert list(path.parent.iterdir()) == [path]


def test_later_replies_are_added_without_writing_the_earlier_ones_again(path, monkeypatch):
    llm = fc.record(hosted(counting()), path)
    hello(llm)
    monkeypatch.delattr(storage, "write")
    hello(llm), hello(llm)
    assert len(json.loads(path.read_bytes())["answers"]) == 3


def test_two_recorders_can_take_turns_on_one_file(path):
    both = [fc.record(hosted(counting(start)), path) for start in (1, 5)]
    for llm in both * 2:
        hello(llm)
    llm = fc.replay(path)
    assert [hello(llm).content[-1] for _ in range(4)] == ["1", "5", "2", "6"]


def test_a_full_disk_leaves_the_earlier_replies_readable(path):
    resource = pytest.importorskip("resource")
    llm = fc.record(hosted(counting()), path)
    hello(llm)
    before, usual = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 20, usual[1]))
    try:
        with pytest.raises(OSError, match="disk is full"):
            storage.append(path, "x" * 100)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert path.read_bytes() == before


def test_concurrent_trials_are_all_kept(path):
    fc.evaluate(fc.Case("Hello"), llm=fc.record(hosted(counting()), path), trials=12, at_once=6)
    llm = fc.replay(path)
    assert len({fc.Agent([], llm).ask("Hello").answer for _ in range(12)}) == 12


def test_one_file_holds_one_model_and_is_checked_before_any_request(path):
    hello(fc.record(hosted(counting()), path))
    with pytest.raises(ValueError, match="holds the replies of acme-1"):
        fc.record(hosted(counting(), "acme-2"), path)
    path.write_text("my notes")
    with pytest.raises(ValueError, match="not JSON"):
        fc.record("practice", path)
    assert path.read_text() == "my notes"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "newer"),
        ({"format": "fcteach.conversation"}, "not an fcteach recording"),
        ({"answers": [{"request": "1"}]}, "damaged at answers.0"),
        ({"answers": []}, "no replies"),
    ],
)
def test_a_file_that_cannot_be_replayed_says_why(path, change, message):
    hello(fc.record(hosted(counting()), path))
    path.write_text(json.dumps(json.loads(path.read_bytes()) | change))
    with pytest.raises(ValueError, match=message):
        fc.replay(path)


def test_lesson_3s_recording_is_from_a_real_model_and_has_not_gone_stale():
    llm = fc.replay(describing.RECORDING)
    assert not llm.scripted
    for cases, variants in describing.EXPERIMENTS:
        report = fc.evaluate(cases, variants, llm, trials=describing.TRIALS)
        assert not report.errors, "Record again: python -m fcteach.course.describing MODEL"
    assert len(llm.wire.exchanges) == len(json.loads(describing.RECORDING.read_bytes())["answers"])


def test_lesson_3s_recording_is_replaced_only_by_a_whole_one(path, monkeypatch):
    cases, variants = describing.EXPERIMENTS[0]
    monkeypatch.setattr(describing, "EXPERIMENTS", [(cases[:1], variants)])
    describing.record_again("practice", path)
    whole = path.read_bytes()
    assert len(json.loads(whole)["answers"]) == 3 * describing.TRIALS
    broke = fc.connect("practice", faults="no_credit")
    monkeypatch.setattr(describing, "connect", lambda *_, **__: broke)
    with pytest.raises(SystemExit, match="unchanged"):
        describing.record_again("practice", path)
    assert path.read_bytes() == whole
