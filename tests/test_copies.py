import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import Server, Shop, call, error

import fcteach as fc
from fcteach.attempts import applied, difference
from fcteach.course.examples import TOOLS


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture
def agent(shop):
    agent = shop.agent(
        [call("weather", {"city": "天津"})],
        [call("pay", {"amount": 5})],
        "Paid.",
        system="Be brief.",
        max_rounds=7,
    )
    agent.ask("Go")
    return agent


def test_a_loaded_conversation_is_the_same_and_runs_nothing(agent, shop, tmp_path):
    agent.save(tmp_path / "会话 1.json")
    server = Server()
    loaded = fc.Agent.load(tmp_path / "会话 1.json", shop.tools, server.llm)
    assert (loaded.messages, loaded.audit, loaded.max_rounds) == (agent.messages, agent.audit, 7)
    assert (loaded.resume().answer, server.requests, len(shop.ran)) == ("Paid.", [], 2)
    loaded.ask("More")
    assert [messages for _, messages, _ in loaded.trace.requests()] == [
        request["messages"] for request in shop.server.requests + server.requests
    ]


def test_a_file_of_format_version_1_opens_whole():
    loaded = fc.Agent.load(
        Path(__file__).parent / "data" / "conversation-1.json", Shop(confirm=True).tools
    )
    assert [message["role"] for message in loaded.messages].count("tool") == 3
    assert [entry["outcome"] for entry in loaded.audit] == ["ok", "refused", "waiting"]
    assert [(c.name, c.arguments) for c in loaded.pending] == [("pay", {"amount": 5})]
    assert [attempt.status for attempt in loaded.trace.attempts] == [429, None, None]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_by_notepad_opens(agent, tmp_path, encoding):
    path = tmp_path / "a.json"
    agent.save(path)
    path.write_text(path.read_text("utf-8"), encoding, newline="\r\n")
    assert fc.Agent.load(path).messages == agent.messages


def without_a_call(document):
    document["trace"]["turns"][0]["rounds"][0]["calls"] = []


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda document: json.dumps(document)[:200], "damaged"),
        (lambda document: "[]", "not an fcteach conversation"),
        (lambda document: document.update(version=2), "Upgrade"),
        (lambda document: document["trace"].update(turns=3), "trace.turns"),
        (lambda document: document["trace"].__delitem__("turns"), "turns"),
        (
            lambda document: document["trace"]["turns"][0]["rounds"][0]["reply"].update(
                message={"tool_calls": 3}
            ),
            "round 1",
        ),
        (without_a_call, "round 1"),
    ],
)
def test_a_bad_file_is_explained_and_left_untouched(agent, tmp_path, damage, words):
    path = tmp_path / "a.json"
    agent.save(path)
    document = json.loads(path.read_bytes())
    text = damage(document) or json.dumps(document)
    path.write_text(text)
    with pytest.raises(ValueError, match=words):
        fc.Agent.load(path)
    assert path.read_text() == text


@pytest.mark.parametrize(
    "text", ['{"cells": []}', '{"format": "fcteach.conversation", "version": 2}']
)
def test_saving_does_not_overwrite_a_foreign_or_newer_file(agent, tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(ValueError):
        agent.save(tmp_path / "a.json")
    assert (tmp_path / "a.json").read_text() == text


def test_a_save_that_fails_leaves_the_earlier_one(agent, tmp_path, monkeypatch):
    agent.save(tmp_path / "a.json")
    before = (tmp_path / "a.json").read_bytes()
    agent.ask("More")
    monkeypatch.setattr(os, "fsync", lambda file: os.close(-1))
    with pytest.raises(OSError):
        agent.save(tmp_path / "a.json")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


@pytest.mark.parametrize("limit", [None, 1500])
def test_ten_times_the_rounds_make_a_file_about_ten_times_the_size(tmp_path, limit):
    sizes = []
    for questions in (15, 150):
        shop = Shop()
        replies = [r for n in range(questions) for r in ([call("weather", {"city": str(n)})], "Ok")]
        agent = shop.agent(*replies, max_context_tokens=limit)
        for number in range(questions):
            agent.ask(f"Question {number}")
        agent.save(tmp_path / "a.json")
        sizes.append((tmp_path / "a.json").stat().st_size)
    assert sizes[1] < 12 * sizes[0]


def test_a_fork_goes_on_from_an_edited_result_and_leaves_the_original(agent, shop):
    before, server = agent.messages, Server("Stay in.")
    fork = agent.fork(2, edit={3: "Typhoon"}, llm=server.llm)
    assert fork.resume().answer == "Stay in."
    assert (server.results, len(shop.ran), agent.messages) == (["Typhoon"], 2, before)
    assert (fork.state, fork.max_rounds) == (agent.state, 7)


def test_a_write_of_the_original_needs_approval_in_a_fork_and_in_its_forks(agent, shop, tmp_path):
    fork = agent.fork(1).fork()
    agent.call("pay", {"amount": 6})
    fork.save(tmp_path / "a.json")
    for copy in (fork, fc.Agent.load(tmp_path / "a.json", shop.tools)):
        copy.llm = Server([call("pay", {"amount": amount}) for amount in (5, 6, 7)]).llm
        assert [c.arguments["amount"] for c in copy.resume().pending] == [5, 6]


def test_a_fork_at_a_later_question_keeps_the_earlier_ones(agent, shop):
    shop.server.replies = [error(401)]
    with pytest.raises(fc.ModelError):
        agent.ask("Second")
    agent.ask("Third")
    assert agent.fork(4).messages == agent.messages[:-2]
    with pytest.raises(ValueError, match="1 to 5"):
        agent.fork(9)


@given(*[st.lists(st.integers(0, 5).map(lambda n: {"n": n}), max_size=20)] * 2)
def test_a_request_comes_back_from_its_difference(before, after):
    assert applied(before, difference(before, after)) == after


def test_changing_a_forks_records_leaves_the_original_alone():
    agent = fc.Agent(TOOLS)
    agent.ask("What is the weather in Tianjin?")
    before, fork = agent.messages, agent.fork()
    fork.trace.calls[0].result.text = "changed"
    fork.trace.rounds[0].reply.message["tool_calls"][0]["id"] = "changed"
    assert agent.messages == before
