import _thread
import datetime
import json
import math
import random
import sqlite3
import threading
from dataclasses import dataclass, field
from itertools import count, cycle

import pytest

import fcteach as fc
from fcteach.course.examples import TOOLS
from fcteach.course.report import wilson
from fcteach.practice.script import call

WEATHER = fc.Case("What is the weather in Tianjin?", {"get_weather": {"city": "Tianjin"}})
AIR = "What is the air quality at the station of Tianjin?"


def scripted(*replies, **options):
    return fc.connect("practice", script=list(replies), **options)


def search(word: str, limit: int = 10, day: datetime.date | None = None, tags: list[str] = ()):
    return "found"


def passes(expected, *calls):
    case = fc.Case("Look.", expected, rounds=1)
    report = fc.evaluate(case, [search], scripted(list(calls) or "No."), trials=1)
    assert not report.errors
    return report.passed


@pytest.mark.parametrize(
    ("wanted", "given", "right"),
    [
        ({"word": "Tea"}, {"word": " tea"}, True),
        ({"word": "tea"}, {"word": "teas"}, False),
        ({"word": "tea"}, {"word": "tea", "limit": 10, "day": None}, True),
        ({"word": "tea", "limit": 10}, {"word": "tea"}, True),
        ({"word": "tea"}, {"word": "tea", "limit": 5}, False),
        ({"word": "tea", "limit": 1}, {"word": "tea", "limit": True}, False),
        ({"word": {"tea", "茶"}}, {"word": "茶"}, True),
        ({"word": ..., "day": ...}, {"word": "x"}, True),
        ({"word": ..., "limit": lambda n: n < 5}, {"word": "x", "limit": 4}, True),
        ({"word": ..., "limit": lambda n: n < 5}, {"word": "x"}, False),
        ({"word": ..., "day": datetime.date(2030, 1, 2)}, {"word": "", "day": "2030-01-02"}, True),
        ({"word": ..., "tags": ["a", {"b", "c"}]}, {"word": "", "tags": ["a", "c"]}, True),
        ({"word": ..., "tags": ["a"]}, {"word": "", "tags": ["a", "c"]}, False),
        (..., {"word": "x", "limit": 3}, True),
        (..., {"limit": 3}, False),
    ],
)
def test_arguments_are_judged_by_what_the_call_would_do(wanted, given, right):
    assert passes({"search": wanted}, call("search", **given)) is right


def test_calls_match_in_any_order_and_each_only_once():
    tea, jam = call("search", word="tea"), call("search", word="jam")
    assert passes(["search", ("search", {"word": "tea"})], tea, jam)
    assert not passes([("search", {"word": "tea"}), ("search", {"word": "jam"})], tea, tea)
    assert not passes("search", tea, jam)
    assert not passes("search")
    assert not passes("search", call("serch", word="tea"))


def test_a_case_with_no_calls_fails_on_a_call_even_one_written_as_text():
    assert passes([]) and not passes([], call("search", word="tea"))
    leaked = scripted('<tool_call>{"name": "search", "arguments": {}}</tool_call>')
    assert "as text" in fc.evaluate(fc.Case("Hi"), [search], leaked).failures[0].fault


def test_a_call_that_was_cut_off_fails_for_that_reason():
    llm = fc.connect("practice")
    fc.Agent(TOOLS, llm).ask(WEATHER.question)
    limit = json.loads(llm.wire.exchanges[0].received[0])["usage"]["completion_tokens"]
    report = fc.evaluate(WEATHER, TOOLS, fc.connect("practice", max_tokens=limit))
    assert "length limit" in report.failures[0].fault


def test_a_chain_runs_its_read_only_tools():
    report = fc.evaluate(fc.Case(AIR, ["find_station", "read_station"]), TOOLS, trials=1)
    assert report.passed and "air_quality_index" in report.trials[0].calls[1].result.text


def test_an_extra_call_after_the_right_one_fails_unless_only_one_round_is_judged():
    llm = scripted(call("get_weather", city="Tianjin"), call("book_ticket", city="Tianjin"))
    assert "book_ticket" in fc.evaluate(WEATHER, TOOLS, llm).failures[0].fault
    assert fc.evaluate(fc.Case(WEATHER.question, WEATHER.expected, rounds=1), TOOLS, llm).passed


@pytest.mark.parametrize(
    ("confirm", "writes", "runs"), [(False, False, 0), (False, True, 3), (True, True, 0)]
)
def test_a_write_runs_only_when_asked_for_and_is_never_approved(confirm, writes, runs):
    paid = []

    @fc.tool(confirm=confirm, fallback=lambda: paid.append("fallback"))
    def pay():
        paid.append("paid")

    llm = scripted(call("pay"), "Done.")
    assert fc.evaluate(fc.Case("Pay.", "pay"), [pay], llm, writes=writes).passed
    assert not fc.evaluate(fc.Case("Do not pay."), [pay], llm, writes=writes).passed
    assert len(paid) == runs


def test_a_tool_with_a_sqlite_connection_works():
    db = sqlite3.connect(":memory:")

    @fc.tool(read_only=True)
    def total():
        return db.execute("select 6 * 7").fetchone()[0]

    report = fc.evaluate(fc.Case("Total?", "total"), [total], scripted(call("total")), trials=20)
    db.close()
    assert {trial.calls[0].result.text for trial in report.trials} == {"42"}


def test_trials_run_at_the_same_time():
    together = threading.Barrier(4, timeout=10)
    llm = fc.connect("practice", script=lambda body: f"Number {together.wait()}.")
    assert fc.evaluate(fc.Case("Hi"), llm=llm, trials=8).passed


def test_it_says_how_many_requests_it_makes_and_refuses_a_large_bill(capsys, tmp_path):
    llm = fc.connect("practice")
    fc.evaluate([WEATHER, fc.Case("Hello")], TOOLS, llm, trials=2)
    shown = capsys.readouterr().out
    assert "at most 6," in shown and "4/4" in shown and len(llm.wire.exchanges) == 6
    paid = fc.connect("acme", client=llm.client)
    with pytest.raises(ValueError, match="max_requests=1002"):
        fc.evaluate(WEATHER, TOOLS, paid, trials=501)
    assert len(llm.wire.exchanges) == 6


@pytest.mark.parametrize("at_once", [1, 3])
def test_an_interrupt_keeps_the_results_so_far_and_stops_asking(at_once):
    numbers, release = count(1), threading.Event()

    def script(body):
        if (number := next(numbers)) == 6:
            _thread.interrupt_main()
        while number >= 6 and not release.wait(0.01):
            pass
        return "Hello."

    llm = fc.connect("practice", script=script)
    report = fc.evaluate(fc.Case("Hi"), llm=llm, trials=50, at_once=at_once)
    release.set()
    assert 6 - at_once <= len(report.trials) <= 5 and all(it.passed for it in report.trials)
    assert report.unfinished >= 45 and not report.passed and "did not finish" in repr(report)
    assert len(llm.wire.exchanges) <= 5 + at_once


def test_a_model_error_is_shown_and_is_not_a_wrong_answer():
    llm = fc.connect("practice", faults="server_error")
    report = fc.evaluate(WEATHER, TOOLS, llm, trials=4, without="retry")
    (score,) = report.scores.values()
    assert (score.accuracy, score.judged, len(report.errors), report.failures) == (1, 3, 1, [])
    assert "500" in repr(report) and not report.passed


def test_an_empty_account_ends_that_models_trials_and_no_others():
    models = {"broke": fc.connect("practice", faults="no_credit"), "fine": "practice"}
    report = fc.evaluate(WEATHER, TOOLS, models, at_once=1)
    assert math.isnan(report.scores["broke"].accuracy) and report.scores["fine"].accuracy == 1
    assert report.unfinished == 2 and "out of credit" in repr(report)


def test_a_check_that_raises_costs_only_its_own_trials():
    broken = fc.Case(WEATHER.question, {"get_weather": {"city": lambda city: city + 1}})
    report = fc.evaluate([broken, WEATHER], TOOLS, trials=1)
    assert "TypeError" in repr(report.errors[0]) and report.trials[1].passed


def test_repeating_a_case_does_not_narrow_the_interval():
    cases = [WEATHER, fc.Case(WEATHER.question)]
    once, often = (next(iter(fc.evaluate(cases, TOOLS, trials=n).scores.values())) for n in (1, 9))
    assert once[:4] == often[:4] == pytest.approx((0.5, 0.0945, 0.9055, 2), abs=1e-4)


def test_the_interval_covers_the_truth_when_trials_of_a_case_agree():
    chance = random.Random(1)
    covered = 0
    for _ in range(400):
        rates = [chance.betavariate(0.35, 0.15) for _ in range(20)]  # their mean is 0.7
        share = sum(chance.random() < rate for rate in rates for _ in range(5)) / 100
        low, high = wilson(share, 20)
        covered += low <= 0.7 <= high
    assert covered >= 380


def test_the_order_of_trials_does_not_depend_on_which_reply_came_first():
    def verdicts(*cities):
        replies = cycle(call("get_weather", city=city) for city in cities)
        llm = fc.connect("practice", script=lambda body: next(replies))
        return repr(fc.evaluate(WEATHER, TOOLS, llm, trials=2, at_once=1).failures)

    assert verdicts("Oslo", "Rome") == verdicts("Rome", "Oslo")


def test_a_saved_conversation_becomes_a_case_and_runs_no_tool(tmp_path):
    agent = fc.Agent(TOOLS, "practice", system="Be brief.")
    agent.ask(AIR)
    agent.ask("Book a ticket to Dalian.")
    agent.save(tmp_path / "chat.json")
    case = fc.Case.from_conversation(tmp_path / "chat.json")
    assert [len(turn.expected) for turn in case.turns] == [2, 1]
    dead = [fc.Tool.from_schema(it.schema, lambda **_: 1 / 0, read_only=True) for it in TOOLS]
    report = fc.evaluate(case, dead, trials=1)
    assert report.passed and report.trials[0].agent.messages == agent.messages

    def regressed(body):
        return call("book_ticket", city="Oslo") if "Book" in str(body["messages"][-1]) else None

    report = fc.evaluate(case, TOOLS, fc.connect("practice", script=regressed))
    assert "Oslo" in report.failures[0].fault


def test_a_slip_is_not_expected_again_and_a_paused_call_is():
    book = fc.tool(TOOLS[-1], confirm=True)
    llm = scripted(call("bok"), call("book_ticket", city="Oslo"))
    case = fc.Case.from_conversation(fc.Agent([book], llm).ask("Book Oslo."))
    assert repr(case.expected) == "[book_ticket({'city': 'Oslo'})]"
    assert fc.evaluate(case, [book], scripted(call("book_ticket", city="Oslo"))).passed


def test_variants_are_compared_in_one_plot(monkeypatch):
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: None)
    llm = fc.connect("practice", script=lambda body: "No." if "Never" in str(body) else None)
    report = fc.evaluate(WEATHER, TOOLS, llm, system={"$5 or $^": None, "never": "Never call."})
    report.plot()
    axes = plt.gca()
    axes.figure.canvas.draw()
    assert [bar.get_width() for bar in axes.patches] == [1, 0]
    assert [it.get_text() for it in axes.get_yticklabels()] == ["$5 or $^", "never"]
    assert "scripted" in axes.get_title()
    plt.close()


def test_a_failure_opens_in_the_inspector():
    report = fc.evaluate(WEATHER, TOOLS, scripted(call("get_weather", city="Timbuktu")))
    page = report.failures[0].inspect().to_html()
    assert "Timbuktu" in page and "Expected get_weather" in page


def test_a_fork_of_a_trial_can_ask_again_and_runs_no_tool():
    failure = fc.evaluate(fc.Case("Hello", "book_ticket"), TOOLS, trials=1).failures[0]
    fork = failure.agent.fork(1, edit={0: "Book a ticket to Dalian."})
    fork.resume()
    assert fork.trace.calls[0].name == "book_ticket" and not fork.trace.written


def test_the_report_speaks_chinese():
    fc.language("zh")
    report = fc.evaluate(WEATHER, TOOLS, scripted("No."))
    assert "区间" in repr(report) and "不调用工具" in repr(report.failures[0])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: fc.Case(" "), "question"),
        (lambda: fc.Case("Hi", {"city": "Oslo"}), "Write an expected call"),
        (lambda: fc.evaluate([]), "one or more cases"),
        (lambda: fc.evaluate(WEATHER, TOOLS, trials=0), "above 0"),
        (lambda: fc.evaluate(fc.Case("Hi", "get_wether"), TOOLS), "not among the tools"),
        (lambda: fc.Case.from_conversation(fc.Agent()), "no reply yet"),
    ],
)
def test_a_mistake_is_named_before_any_request(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()


@dataclass
class Item:
    name: str
    quantity: int = 1
    notes: list[str] = field(default_factory=list)


@pytest.mark.parametrize(
    ("wanted", "given", "verdict"),
    [
        ({"limit": 10}, {"limit": None}, False),
        ({"limit": None}, {"limit": 10}, False),
        ({"limit": None}, {"limit": None}, True),
        ({"items": [{"name": "a"}]}, {"items": [{"name": "a", "quantity": 1, "notes": []}]}, True),
        ({"items": [{"name": "a"}]}, {"items": [{"name": "a", "quantity": 2}]}, False),
    ],
)
def test_null_is_a_value_where_it_is_allowed_and_defaults_nest(wanted, given, verdict):
    def order(items: list[Item] | None = None, limit: int | None = 10):
        return "ordered"

    case = fc.Case("Go", {"order": wanted}, rounds=1)
    assert fc.evaluate(case, [order], scripted(call("order", **given))).passed is verdict


def test_a_call_that_the_user_may_not_make_fails_the_trial():
    tools = [fc.tool(search, roles="admin"), *TOOLS]
    report = fc.evaluate(fc.Case("Go", "search"), tools, scripted(call("search", word="a"), "Ok"))
    assert len(report.failures) == 3


def test_an_empty_reply_is_a_miss_and_is_not_left_out_of_the_score(waits):
    report = fc.evaluate(WEATHER, TOOLS, scripted({"content": ""}), guards=fc.guards.rollback)
    assert not report.errors and [score.accuracy for score in report.scores.values()] == [0]
    assert "Round 1" in repr(fc.inspect(report.failures[0]))
