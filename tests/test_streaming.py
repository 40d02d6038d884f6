import json

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import Server, Shop, call, chunk, completion, sse, stream

import fcteach as fc
from fcteach.course.examples import TOOLS
from fcteach.models.stream import Draft
from fcteach.practice import FAULTS

OSLO, LIMA = '{"city":"Oslo"}', '{"city":"Lima"}'


def part(name=None, arguments=None, **fields):
    return chunk(tool_calls=[{**fields, "function": {"name": name, "arguments": arguments}}])


def received(*pieces):
    return Server(stream(*pieces)).llm.reply([{"role": "user", "content": "Hi"}], [], {}, Draft())


SHAPES = {
    "no index": [part("weather", OSLO, id="a"), part("weather", "", id="b"), part(None, LIMA)],
    "index from 1": [
        part("weather", OSLO, id="a", index=1),
        part("weather", LIMA, id="b", index=2),
    ],
    "index stuck": [part("weather", OSLO, id="a", index=0), part("weather", LIMA, id="b", index=0)],
    "no ids": [part("weather", OSLO, id=""), part("weather", LIMA, id="")],
    "no ids, index stuck": [part("weather", OSLO, index=0), part("weather", LIMA, index=0)],
    "no ids, name first": [part("weather"), part(None, OSLO), part("weather"), part(None, LIMA)],
    "stuck, name first": [
        p for a in (OSLO, LIMA) for p in (part("weather", "", index=0), part(None, a, index=0))
    ],
    "one id": [part("weather", OSLO, id="a", index=0), part("weather", LIMA, id="a", index=1)],
    "interleaved": [
        part("weather", OSLO[:4], id="a", index=0),
        part("weather", LIMA[:9], id="b", index=1),
        part(None, OSLO[4:], index=0),
        part(None, LIMA[9:], index=1),
    ],
    "all repeated": [
        part("weather", text, id=id, index=index)
        for index, (id, whole) in enumerate([("a", OSLO), ("b", LIMA)])
        for text in ("", whole[:5], whole[5:], "")
    ],
    "a new id each time": [
        part("weather", OSLO[:5], id="a", index=0),
        part(None, OSLO[5:], id="z", index=0),
        part("weather", LIMA, id="b", index=1),
    ],
    "said twice": [part("weather", OSLO, id="a", index=0)] * 2
    + [part("weather", LIMA, id="b", index=1)],
    "restated": [
        part("weather", OSLO, id="a", index=0),
        part("weather", OSLO.replace(":", ": "), index=0),
        part("weather", LIMA, id="b", index=1),
    ],
    "objects": [part("weather", json.loads(a), id=a, index=0) for a in (OSLO, LIMA)],
}


@pytest.mark.parametrize("chunks", SHAPES.values(), ids=SHAPES)
def test_every_shape_of_stream_gives_the_same_two_calls(chunks):
    shop = Shop()
    body = sse(chunk(role="assistant"), chunk(role="assistant"), *chunks, chunk("stop"))
    shop.agent(stream(body), stream=True).ask("Go")
    assert shop.server.results == ["4 C in Oslo", "4 C in Lima"]


def test_vendor_fields_and_usage_survive():
    signature = {"google": {"thought_signature": "c2ln"}}
    reply = received(
        b": keep-alive\r\n\r\n",
        sse(
            {"choices": []},
            chunk(reasoning_content="Look "),
            chunk(reasoning_content="it up."),
            part("weather", OSLO, id="a"),
            chunk(tool_calls=[{"extra_content": signature}]),
            chunk("tool_calls"),
            {"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 5}},
        ),
    )
    expected = completion(
        calls=[call("weather", OSLO, id="a", extra_content=signature)],
        reasoning_content="Look it up.",
    )
    assert reply.message == expected["choices"][0]["message"]
    assert reply.usage == {"prompt_tokens": 9, "completion_tokens": 5}


def test_an_emoji_that_is_split_between_events_is_joined():
    halves = [
        b'data: {"choices": [{"delta": {"content": "%b"}}]}\n' % half
        for half in (rb"\ud83d", rb"\ude00")
    ]
    pieces = []
    run = Shop().agent(stream(*halves, sse()), stream=pieces.append).ask("Hi")
    assert run.answer == "".join(pieces) == "\U0001f600"


def test_what_follows_the_end_of_a_stream_is_not_waited_for():
    assert (
        received(sse(chunk("stop", content="Hi")), httpx2.ReadError("reset")).message["content"]
        == "Hi"
    )


@pytest.mark.parametrize(
    "line", [b"error: out of memory\n", sse({"object": "error", "message": "out of memory"})]
)
def test_an_error_inside_a_stream_is_quoted(line):
    with pytest.raises(fc.ModelError, match="out of memory"):
        received(line, sse())


def cut(data, whole):
    points = sorted(data.draw(st.lists(st.integers(0, len(whole)), max_size=6)))
    return [whole[a:b] for a, b in zip([0, *points], [*points, len(whole)], strict=True)]


@given(
    st.text(min_size=1).filter(str.strip),
    st.lists(
        st.dictionaries(st.text(max_size=3), st.text() | st.just({"a": {}}), max_size=2), max_size=3
    ),
    st.data(),
)
def test_a_reply_cut_into_any_fragments_equals_the_whole(text, arguments, data):
    calls = [
        call("get_weather", json.dumps(a, ensure_ascii=False), id=f"c{n}")
        for n, a in enumerate(arguments)
    ]
    chunks = [chunk(content=piece) for piece in cut(data, text)]
    for index, whole in enumerate(calls):
        chunks.append(part(id=whole["id"], index=index))
        chunks += [part(piece, index=index) for piece in cut(data, "get_weather")]
        chunks += [
            part(None, piece, index=index) for piece in cut(data, whole["function"]["arguments"])
        ]
    reply = received(*cut(data, sse(*chunks, chunk("stop"))))
    assert reply.message == completion(text, calls or None)["choices"][0]["message"]


WHOLE_CALL = sse(part("pay", '{"amount": 5}', id="a", index=0), done=False)


@pytest.mark.parametrize(
    "pieces",
    [
        [WHOLE_CALL],
        [WHOLE_CALL, httpx2.ReadError("reset")],
        [WHOLE_CALL, b'data: {"choi'],
        [WHOLE_CALL, sse({"error": {"message": "upstream"}})],
        [WHOLE_CALL, sse(chunk(tool_calls=7), chunk("stop"))],
        [sse(part("pay", "", id="a", index=0))],
    ],
)
def test_a_stream_that_breaks_runs_nothing_and_is_tried_again(pieces, waits):
    shop = Shop()
    agent = shop.agent(stream(*pieces), "Again.", stream=True)
    assert (agent.ask("Pay").answer, shop.ran, len(agent.messages)) == ("Again.", [], 2)


def test_an_interrupted_stream_runs_nothing_and_can_be_resumed():
    shop = Shop()
    agent = shop.agent(stream(WHOLE_CALL, KeyboardInterrupt()), stream=True)
    with pytest.raises(KeyboardInterrupt):
        agent.ask("Pay")
    assert (agent.resume().status, shop.ran) == ("answered", [])


def test_unfinished_arguments_labelled_as_finished_do_not_run():
    shop = Shop()
    shop.agent(
        stream(sse(part("pay", '{"amount": 5', id="a", index=0), chunk("tool_calls"))), stream=True
    ).ask("Pay")
    assert shop.ran == [] and "cut off" in shop.server.results[0]


def test_text_and_arguments_can_be_watched_as_they_arrive():
    pieces, drafts = [], []
    chunks = [chunk(content="One "), chunk(content="moment"), part("weather", OSLO[:5], id="a")]
    body = [sse(c, done=False) for c in chunks] + [sse(part(None, OSLO[5:]), chunk("stop"))]
    agent = Shop().agent(stream(*body), stream=pieces.append)
    agent.trace.watchers.append(
        lambda: drafts.extend(r.draft.message() for r in agent.trace.rounds if r.draft)
    )
    agent.ask("Go")
    assert pieces == ["One ", "moment", "Done."]
    assert drafts[0]["content"] == "One "
    assert drafts[2]["tool_calls"][0]["function"]["arguments"] == OSLO[:5]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(
    ("api", "streamed"),
    [("chat", False), ("chat", True), ("responses", False), ("responses", True)],
)
def test_every_practice_fault_is_survived_on_every_wire(fault, api, streamed, waits):
    agent = fc.Agent(TOOLS, fc.connect("practice", faults=fault, api=api), stream=streamed)
    if fault in ("no_credit", "wrong_key"):
        with pytest.raises(fc.ModelError):
            agent.ask("What is the weather in Oslo and Lima?")
        run = agent.resume()
    else:
        run = agent.ask("What is the weather in Oslo and Lima?")
    assert run.status == (
        "stopped" if fault in ("endless", "ping_pong", "leaked_call") else "answered"
    )
    assert any(c.result.ok for c in agent.trace.calls) or fault == "leaked_call"
    assert 400 not in [attempt.status for attempt in agent.trace.attempts]


def test_the_responses_api_gets_its_reasoning_back_and_stores_nothing():
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2ln"}
    asked = {"type": "function_call", "call_id": "a", "name": "weather", "arguments": OSLO}
    said = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": "Mild."}],
    }
    server = Server({"output": [reasoning, asked]}, {"output": [said]}, api="responses")
    agent = fc.Agent(Shop().tools, server.llm)
    assert agent.ask("Go").answer == "Mild."
    result = {"type": "function_call_output", "call_id": "a", "output": "4 C in Oslo"}
    assert server.requests[1]["input"][1:] == [reasoning, asked, result]
    assert server.requests[1]["store"] is False
    chat = Server()
    agent.fork(llm=chat.llm).ask("Thanks")
    assert "c2ln" not in str(chat.requests)


def test_fragments_of_one_block_of_reasoning_go_back_as_that_block():
    block = {"type": "reasoning.text", "format": "v1", "index": 0}
    sealed = {"type": "reasoning.encrypted", "data": "e", "index": 0}
    pieces = [block | {"text": "Let "}, block | {"text": "me"}, block | {"signature": "s"}]
    chunks = [chunk(reasoning_details=[piece]) for piece in [*pieces, sealed, sealed]]
    details = received(sse(*chunks, chunk("stop", content="Hi"))).message["reasoning_details"]
    assert details == [block | {"text": "Let me", "signature": "s"}, sealed, sealed]


@pytest.mark.parametrize("error", [json.JSONDecodeError("mine", "", 0), httpx2.ReadError("mine")])
def test_a_failure_of_your_callback_is_yours_and_costs_no_retry(error):
    def show(piece):
        raise error

    server = Server(lambda body: stream(sse(chunk("stop", content="Hi"))))
    with pytest.raises(type(error), match="mine"):
        fc.Agent([], server.llm, stream=show).ask("Go")
    assert len(server.requests) == 1


def test_an_async_callback_gets_the_pieces():
    pieces = []

    async def show(piece):
        pieces.append(piece)

    assert fc.Agent([], stream=show).ask("Hello").answer == "".join(pieces)
