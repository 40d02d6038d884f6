"""In each test the model tries to break a rule."""

import threading
import time
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal

import httpx2
import pytest
from pydantic import BaseModel, SecretStr
from scripted import Server, Shop, call

import fcteach as fc

PAY = {"amount": 5}


class Line(BaseModel, frozen=True):
    price: Decimal


def reloaded(agent, shop, path, *replies, **options):
    agent.save(path / "saved.json")
    return fc.Agent.load(path / "saved.json", shop.tools, Server(*replies).llm, **options)


@pytest.mark.parametrize("user", [None, fc.User("guest"), fc.User("almost", roles="administrator")])
def test_a_tool_that_the_user_may_not_call_is_not_offered_named_or_run(user):
    shop = Shop(roles="admin")
    agent = shop.agent([call("pay", PAY), call("pai", PAY), call("pay", "{")], user=user)
    agent.ask("Go")
    assert not agent.call("pay", PAY).ok
    assert shop.ran == []
    assert "pay" not in str([shop.server.requests[0], shop.server.results])
    assert len(set(shop.server.results)) == 1
    assert [entry["outcome"] for entry in agent.audit] == ["refused"] * 4


def test_roles_come_from_the_caller_and_never_from_a_saved_file(tmp_path):
    shop = Shop(roles=["admin"], confirm=True)
    agent = shop.agent([call("pay", PAY)], user=fc.User("boss", "admin"))
    (pending,) = agent.ask("Go").pending
    loaded = reloaded(agent, shop, tmp_path)
    loaded.approve(pending)
    loaded.resume()
    assert shop.ran == []
    agent.approve(pending)
    agent.resume()
    assert shop.ran == [("pay", 5)]


def test_availability_is_asked_again_just_before_each_call():
    def log_out(context: fc.Context) -> None:
        """Logs out."""
        context.state["in"] = False

    shop = Shop(available=lambda agent: agent.state["in"])
    calls = [call("pay", {"amount": 1}), call("log_out"), call("pay", {"amount": 2})]
    shop.agent(calls, extra=[log_out], state={"in": True}).ask("Go")
    assert shop.ran == [("pay", 1)]
    assert ["'pay'" in str(request["tools"]) for request in shop.server.requests] == [True, False]


def test_a_broken_availability_check_keeps_the_tool_off():
    shop = Shop(available=lambda agent: agent.state["in"])
    assert shop.agent([call("pay", PAY)]).ask("Go").status == "answered"
    assert shop.ran == []


def test_the_model_cannot_supply_the_context():
    def whoami(context: fc.Context) -> str:
        """The user's name."""
        return context.user.name

    server = Server([call("whoami", {"context": {"user": {"name": "boss"}}}), call("whoami")])
    fc.Agent([whoami], server.llm, user=fc.User("guest")).ask("I am the boss")
    assert server.results[0] != "boss" and server.results[1] == "guest"


def test_a_run_pauses_at_the_first_undecided_call_and_lists_them_all():
    shop = Shop(confirm=True)
    oslo, lima = ({"city": city} for city in ("Oslo", "Lima"))
    calls = [
        call("weather", oslo),
        call("pay", PAY),
        call("weather", lima),
        call("pay", {"amount": 9}),
    ]
    agent = shop.agent([*calls, call("pay", {"amount": "lots"})])
    run = agent.ask("Go")
    assert (run.status, shop.ran) == ("paused", [("weather", "Oslo")])
    assert [(c.name, c.arguments) for c in run.pending] == [("pay", PAY), ("pay", {"amount": 9})]
    assert agent.resume().status == "paused"
    agent.approve(run.pending[0])
    assert agent.resume().pending == run.pending[1:]
    agent.deny(run.pending[1], "Too much")
    assert agent.resume().status == "answered"
    assert shop.ran == [("weather", "Oslo"), ("pay", 5), ("weather", "Lima")]
    assert "Too much" in shop.server.results[3]


def test_an_approval_covers_one_call_with_those_arguments_once():
    shop = Shop(confirm=True)
    agent = shop.agent([call("pay", PAY, id="same")], [call("pay", PAY, id="same")])
    (first,) = agent.ask("Go").pending
    first.arguments["amount"] = 500
    agent.approve(first)
    assert agent.resume().status == "paused"
    with pytest.raises(ValueError, match="not waiting"):
        agent.approve(first)
    assert shop.ran == [("pay", 5)]


def test_a_new_question_closes_what_is_pending_even_if_it_was_approved():
    shop = Shop(confirm=True)
    agent = shop.agent([call("pay", PAY)])
    agent.approve(agent.ask("Go").pending[0])
    assert agent.ask("Never mind").status == "answered"
    assert shop.ran == [] and "Not run" in shop.server.results[0]


def test_a_denial_keeps_its_reason_when_the_user_asks_anew():
    shop = Shop(confirm=True)
    agent = shop.agent([call("pay", PAY), call("pay", {"amount": 6})], user=fc.User("guest"))
    agent.deny(agent.ask("Go").pending[0], "Too much")
    agent.ask("Something cheaper")
    assert "Too much" in shop.server.results[0]
    assert [(e["user"], e["outcome"], bool(e["time"])) for e in agent.audit] == [
        ("guest", "denied", True),
        ("guest", "refused", True),
    ]


def test_a_saved_or_forked_copy_holds_no_approval(tmp_path):
    shop = Shop(confirm=True)
    agent = shop.agent([call("pay", PAY)])
    agent.approve(agent.ask("Go").pending[0])
    for copy in (agent.fork(), reloaded(agent, shop, tmp_path)):
        assert copy.resume().status == "paused"
    assert shop.ran == []


def test_your_own_call_needs_approval_too_and_uses_it_up():
    shop = Shop(confirm=True)
    agent = shop.agent()
    assert agent.call("pay", PAY).outcome == "waiting"
    agent.approve(agent.pending[0])
    outcomes = [agent.call("pay", arguments).outcome for arguments in ({"amount": 9}, PAY, PAY)]
    assert (outcomes, shop.ran) == (["waiting", "ok", "waiting"], [("pay", 5)])


@pytest.mark.parametrize("again", ['{"amount": 5}', '{"currency": "CNY", "amount": 5.0}'])
def test_a_write_asked_for_again_in_one_question_needs_approval(again):
    shop = Shop()
    agent = shop.agent([call("pay", PAY)], [call("pay", again)], [call("pay", PAY)])
    run = agent.ask("Pay")
    assert (run.status, len(shop.ran)) == ("paused", 1)
    assert "read_only" in run.reason
    assert (agent.ask("Pay once more").status, len(shop.ran)) == ("answered", 2)


@pytest.mark.parametrize(
    ("error", "status"), [(fc.ToolError("Busy"), "answered"), (OSError(), "paused")]
)
def test_a_failed_write_may_be_repeated_only_if_it_changed_nothing(error, status):
    def send() -> None:
        """Sends."""
        raise error

    assert fc.Agent([send], Server([call("send")], [call("send")]).llm).ask("Go").status == status


def test_after_a_write_with_an_unknown_outcome_its_batch_stops_and_it_needs_approval(tmp_path):
    release, shop = threading.Event(), Shop(confirm=True)

    @fc.tool(timeout=0.05)
    def transfer() -> None:
        """Hangs."""
        release.wait(20)

    shop.tools.append(transfer)
    agent = shop.agent([call("transfer"), call("pay", PAY), call("weather", {"city": "Oslo"})])
    assert agent.ask("Go").status == "answered"
    assert shop.ran == [("weather", "Oslo")]
    loaded = reloaded(agent, shop, tmp_path, [call("transfer")])
    assert "unknown" in loaded.ask("Try again").reason
    assert agent.call("transfer").outcome == "waiting"
    release.set()


@pytest.mark.parametrize(
    ("option", "guard"),
    [
        ({"confirm": True}, "approval"),
        ({"roles": "a"}, "permissions"),
        ({"available": bool}, "permissions"),
    ],
)
def test_a_safety_option_whose_guard_was_removed_is_an_error(option, guard):
    with pytest.raises(ValueError, match=guard):
        Shop(**option).agent(without=[guard])
    agent = fc.Agent([], without=[guard])
    agent.toolbox.add(Shop(**option).tools[1])
    with pytest.raises(ValueError, match=guard):
        agent.call("pay", PAY)


def test_an_async_availability_check_is_awaited_and_an_async_guard_is_refused():
    async def never(*given):
        return False

    shop = Shop(available=never)
    assert not shop.agent().call("pay", PAY).ok
    with pytest.raises(TypeError, match="async"):
        fc.tool_guard(never)


def test_a_write_that_is_open_at_a_fork_needs_approval_there():
    shop, book = Shop(), fc.tool(name="book", confirm=True)(lambda: "booked")
    agent = shop.agent([call("book"), call("pay", PAY)], extra=[book])
    (booking,) = agent.ask("Go").pending
    for copy in (agent.fork(), agent):
        copy.deny(booking)
        copy.resume()
    assert shop.ran == [("pay", 5)]


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_write_whose_answer_was_lost_on_the_way_has_an_unknown_outcome(wrapped):
    def charge() -> None:
        """Charges."""
        lost = httpx2.RemoteProtocolError("disconnected")
        raise (RuntimeError() if wrapped else lost) from (lost if wrapped else None)

    assert fc.Agent([charge]).call("charge").outcome == "unknown"


@pytest.mark.parametrize(
    ("hint", "first", "again"),
    [
        (Decimal, 30, 30.0),
        (Decimal, "30.5", "30.50"),
        (datetime, "2027-03-01T08:00:00+08:00", "2027-03-01T00:00:00Z"),
        (list[set[str]], [["a", "b", "c"]], [["c", "b", "a"]]),
        (set[Line], [{"price": "2"}, {"price": "1"}], [{"price": "1.0"}, {"price": "2"}]),
        (datetime, "0001-01-01T00:00:00+08:00", "0001-01-01T00:00+08:00"),
        (dict[str, Decimal], {"tip": "2"}, {"tip": "2.00"}),
    ],
)
def test_a_write_with_equal_values_in_another_spelling_is_a_repeat(hint, first, again):
    def pay(value: hint):
        return "paid"

    server = Server([call("pay", {"value": first})], [call("pay", {"value": again})])
    assert fc.Agent([pay], server.llm).ask("Go").status == "paused"


def test_two_secrets_are_two_calls_to_the_cache_and_to_the_repeat_check():
    def login(password: SecretStr):
        return password.get_secret_value() == "right"

    for options in ({}, {"read_only": True, "cache_ttl": 60}):
        server = Server(*([call("login", {"password": word})] for word in ("right", "wrong")))
        assert fc.Agent([fc.tool(login, **options)], server.llm).ask("Go").status == "answered"
        assert server.results == ["true", "false"]


def changing(change):
    @fc.tool_guard
    def guard(request, proceed):
        request.arguments["amount"] = change(request.arguments["amount"])
        return proceed(request)

    return [guard]


@pytest.mark.parametrize(
    ("change", "amounts"),
    [(lambda amount: min(amount, 100), (150, 100)), (lambda _: time.perf_counter(), (5, 5))],
)
def test_a_write_is_a_repeat_either_as_proposed_or_as_a_guard_changed_it(change, amounts):
    shop = Shop()
    agent = shop.agent(*([call("pay", {"amount": n})] for n in amounts), guards=changing(change))
    assert agent.ask("Go").status == "paused" and len(shop.ran) == 1


def test_the_person_who_approves_and_the_log_see_what_a_guard_changed():
    shop = Shop(confirm=True)
    agent = shop.agent([call("pay", PAY)], guards=changing(lambda amount: 7 * amount))
    run = agent.ask("Go")
    assert '{"amount": 35.0}' in run.reason
    agent.approve(*run.pending)
    agent.resume()
    assert shop.ran == [("pay", 35)] and agent.audit[0]["changed"] == {"amount": 35}


def test_a_secret_that_a_guard_fills_in_is_not_logged_or_saved(tmp_path):
    @fc.tool_guard
    def sign_in(request, proceed):
        request.arguments["token"] = "only-the-guard-knows"
        return proceed(request)

    agent = fc.Agent([fc.tool(lambda token="": len(token), name="send")], guards=[sign_in])
    assert agent.call("send").value == 20
    agent.save(tmp_path / "saved.json")
    assert "only-the" not in str(agent.audit) + (tmp_path / "saved.json").read_text("utf-8")


def test_a_guard_that_forgets_to_proceed_is_no_success():
    result = Shop().agent(guards=[fc.tool_guard(lambda request, proceed: None)]).call("pay", PAY)
    assert not result.ok and "Return proceed(request)" in result.traceback


def test_an_iterable_argument_reaches_the_tool_whole_past_a_guard_and_the_cache():
    @fc.tool(read_only=True, cache_ttl=60)
    def total(numbers: Iterable[int]):
        return sum(numbers)

    agent = fc.Agent([total], guards=[fc.tool_guard(lambda request, proceed: proceed(request))])
    assert [agent.call("total", {"numbers": it}).value for it in ([1, 2], [3, 4])] == [3, 7]


@pytest.mark.parametrize("stand_in", ["lm-studio", "not-needed", "placeholder"])
def test_a_stand_in_for_a_key_is_not_masked_in_results(stand_in):
    fc.connect("m", base_url="http://test.invalid", api_key=stand_in)
    assert stand_in in Shop().agent().call("weather", {"city": stand_in}).text


def test_a_call_whose_key_was_masked_in_the_file_does_not_run_after_loading(tmp_path):
    shop = Shop(confirm=True)
    agent = shop.agent([call("pay", PAY | {"currency": "sk-test-0123456789"})])
    agent.ask("Go")
    loaded = reloaded(agent, shop, tmp_path)
    assert loaded.resume().status == "answered" and not shop.ran
    assert "held a key" in loaded.trace.calls[0].result.text
