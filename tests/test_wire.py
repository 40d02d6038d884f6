import asyncio
import gc
import gzip
import json
import weakref

import httpx2
import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fcteach as fc
from fcteach.course.examples import TOOLS
from fcteach.models import splice, wire

SCHEMAS = fc.Toolbox(TOOLS).schemas
ANSWER = {"choices": [{"message": {"role": "assistant", "content": "Fine."}}]}


def send(log, body):
    log._sent(httpx2.Request("POST", "http://test.invalid/chat/completions", content=body))


def own_server(handle, **options):
    http = httpx2.Client(transport=httpx2.MockTransport(handle))
    client = openai.OpenAI(base_url="http://test.invalid", api_key="x", http_client=http, **options)
    return fc.connect("own", client=client)


def user(text):
    return {"role": "user", "content": text}


def take_turn(llm, messages):
    """One round of a hand-written loop."""
    create = llm.client.chat.completions.create
    reply = create(messages=messages, tools=SCHEMAS, **llm.settings).choices[0].message
    messages.append(reply)
    for call in reply.tool_calls or ():
        messages.append({"role": "tool", "tool_call_id": call.id, "content": "mild"})


def lengths(llm):
    found = fc.inspect(llm).conversations
    return [[step.length for step in found[number]] for number in sorted(found)]


@given(st.lists(st.text("ab", max_size=12).map(str.encode), max_size=30))
def test_every_body_that_is_kept_comes_back_exactly(bodies):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(wire, "MOST_EXCHANGES", 7)
        patch.setattr(wire, "MOST_TIPS", 3)
        patch.setattr(wire, "SMALL_BODY", 0)
        patch.setattr(splice, "ANCHOR", 2)
        log = wire.WireLog()
        for body in bodies:
            send(log, body)
    assert [exchange.body() for exchange in log.exchanges] == bodies[-7:]
    assert log.dropped == len(bodies[:-7])


def test_conversations_that_take_turns_are_stored_as_differences():
    log, histories = wire.WireLog(), {name: [name * 2000] for name in "abc"}
    for number in range(100):
        for name, history in histories.items():
            history.append(f"{name * 100}{number}")
            send(log, json.dumps(history).encode())
    assert sum(len(exchange.splice.new) for exchange in log.exchanges) < 3 * 2000 + 300 * 110


def test_a_history_that_is_trimmed_each_time_is_stored_as_differences():
    log, history = wire.WireLog(), [user(f"Question {n} " + "x" * 90) for n in range(300)]
    for start in range(200):
        send(log, json.dumps({"messages": history[start : start + 100], "tools": SCHEMAS}).encode())
    assert sum(len(exchange.splice.new) for exchange in log.exchanges) < 2 * len(str(history))
    assert json.loads(log.exchanges[-1].body())["messages"] == history[199:299]


def test_old_requests_are_freed_and_the_inspector_says_so(monkeypatch):
    monkeypatch.setattr(wire, "MOST_BYTES", 20_000)
    llm = own_server(lambda request: httpx2.Response(200, json=ANSWER))
    take_turn(llm, [user("the first")])
    first = weakref.ref(llm.wire.exchanges[0])
    assert "the first" in repr(fc.inspect(llm))
    for letter in "abcdefghij":
        take_turn(llm, [user(letter * 5000)])
    gc.collect()
    assert first() is None
    assert sum(len(exchange.splice.new) for exchange in llm.wire.exchanges) <= 20_000
    assert f"dropped to save memory: {llm.wire.dropped}" in repr(fc.inspect(llm))


@pytest.mark.parametrize("second", ["Dalian", "Tianjin"])
def test_conversations_that_take_turns_are_kept_apart(second):
    llm = fc.connect()
    both = [[user(f"What is the weather in {city}?")] for city in ("Tianjin", second)]
    for messages in both * 2:
        take_turn(llm, messages)
    assert lengths(llm) == [[1, 3], [1, 3]]
    assert second in repr(fc.inspect(llm, conversation=2))


def test_a_trimmed_conversation_is_still_one():
    agent = fc.Agent(TOOLS[:1], max_context_tokens=350)
    for city in ("Tianjin", "Dalian", "Qingdao"):
        agent.ask(f"What is the weather in {city}?")
    [rounds] = lengths(agent.llm)
    assert rounds == [len(sent) for _, sent, _ in agent.trace.requests()]
    assert rounds[-1] < len(agent.messages) - 1


def test_what_is_parsed_bit_by_bit_equals_what_was_sent():
    agent = fc.Agent(TOOLS)
    for question in ("What is the air quality in Dalian?", "天津天气怎么样？"):
        agent.ask(question)
        steps = fc.inspect(agent.llm).steps
    bodies = [json.loads(exchange.body()) for exchange in agent.llm.wire.exchanges]
    assert [step.body(step.sent) | {"tools": step.tools} for step in steps] == bodies


def test_a_400_is_shown_with_its_diagnosis():
    llm, messages = fc.connect(), [user("What is the weather in Tianjin?")]
    take_turn(llm, messages)
    messages[-1]["tool_call_id"] = "call_typo"
    with pytest.raises(openai.BadRequestError):
        take_turn(llm, messages)
    text = repr(fc.inspect(llm))
    assert text.startswith("Round 2 of 2")
    assert "The server answered 400" in text
    assert "answers no call [call_typo] ✗ wrong_id" in text


@pytest.mark.parametrize("failure", ["502", "No answer came"])
def test_a_retry_belongs_to_its_round(failure, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    answers = [httpx2.Response(200, json=ANSWER), httpx2.Response(502, text="<h1>Bad gateway")]

    def handle(request):
        answer = answers.pop()
        if answers and failure != "502":
            raise httpx2.ConnectError("refused")
        return answer

    take_turn(llm := own_server(handle), [user("Hello")])
    [step] = fc.inspect(llm).steps
    assert failure in step.failures[0]
    assert step.reply["content"] == "Fine."


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("stream", [False, True])
def test_streams_and_responses_are_read(api, stream):
    agent = fc.Agent(TOOLS, fc.connect(api=api), stream=stream)
    run = agent.ask("What is the weather in Tianjin and Dalian?")
    view = fc.inspect(agent.llm)
    assert len(view.steps) == 2
    assert view.steps[-1].reply["content"] == run.answer
    assert f"answers call 2 [{agent.trace.calls[1].id}] Dalian" in repr(view)
    assert "✗" not in repr(view)


def test_a_stream_is_seen_while_it_arrives():
    pieces = [{"choices": [{"delta": {"content": word}}]} for word in ("One ", "two")]
    lines = [f"data: {json.dumps(piece)}\n\n".encode() for piece in pieces] + [b"data: [DONE]\n\n"]
    llm = own_server(lambda request: httpx2.Response(200, content=iter(lines)))
    chunks = llm.client.chat.completions.create(messages=[user("Count")], stream=True, model="own")
    next(chunks)
    assert "arriving…\n      assistant One " in repr(fc.inspect(llm))
    list(chunks)
    assert "(estimated)\n      assistant One two" in repr(fc.inspect(llm))


def test_a_compressed_answer_is_read():
    headers = {"content-encoding": "gzip", "content-type": "application/json"}
    packed = gzip.compress(json.dumps(ANSWER).encode())
    llm = own_server(lambda request: httpx2.Response(200, headers=headers, content=iter([packed])))
    take_turn(llm, [user("Hello")])
    assert fc.inspect(llm).steps[0].reply["content"] == "Fine."


def test_an_async_client_is_seen():
    llm = fc.connect()

    async def ask_both():
        create = llm.async_client.chat.completions.create
        await asyncio.gather(*(create(messages=[user(text)], **llm.settings) for text in "ab"))

    asyncio.run(ask_both())
    assert lengths(llm) == [[1], [1]]


def test_a_request_trimmed_down_to_an_orphan_stays_in_its_conversation():
    llm, messages = fc.connect(), [user("What is the weather in Tianjin?")]
    take_turn(llm, messages)
    with pytest.raises(openai.BadRequestError):
        take_turn(llm, messages[-1:])
    assert lengths(llm) == [[1, 1]]
