import itertools

import pytest
from scripted import Server, Shop, call, completion, error

import fcteach as fc


def calling(make):
    """A model that makes the nth call for as long as it is offered tools."""
    count = itertools.count()
    return lambda body: make(next(count)) if "tools" in body else "So far: mild."


def test_the_round_cap_ends_with_an_answer_and_a_reason():
    shop = Shop()
    agent = shop.agent(calling(lambda n: [call("weather", {"city": str(n)})]))
    run = agent.ask("Go")
    assert (run.status, run.answer, len(shop.ran)) == ("stopped", "So far: mild.", 5)
    assert "max_rounds" in run.reason
    assert ["tools" in request for request in shop.server.requests] == [True] * 5 + [False]
    agent.ask("Go on")
    assert len(shop.ran) == 10


def test_calls_after_the_cap_do_not_run_and_the_results_so_far_are_the_answer():
    shop = Shop()
    agent = shop.agent(
        [call("weather", {"city": "Oslo"})], [call("pay", {"amount": 1})], max_rounds=1
    )
    assert "4 C in Oslo" in agent.ask("Go").answer
    assert agent.ask("Thanks").status == "answered"
    assert shop.ran == [("weather", "Oslo")]


def test_a_model_that_never_answers_leaves_each_result_once_and_no_refusal():
    agent = Shop().agent(lambda body: [call("weather", {"city": "Oslo"})])
    assert agent.ask("Go").answer.splitlines()[1:] == ['weather({"city": "Oslo"}): 4 C in Oslo']


def test_the_cap_is_counted_across_resumes():
    shop = Shop(confirm=True)
    agent = shop.agent(calling(lambda n: [call("pay", {"amount": n})]), max_rounds=2)
    run = agent.ask("Go")
    while run.pending:
        agent.approve(run.pending[0])
        run = agent.resume()
    assert (run.status, len(shop.ran)) == ("stopped", 2)


@pytest.mark.parametrize(
    ("make", "runs", "requests"),
    [
        (lambda n: [call("weather", '{"city":' + " " * n + '"Oslo"}')], 3, 6),
        (lambda n: [call("weather", {"city": "AB"[n % 2]})], 4, 7),
        (lambda n: [call("weather", {"city": "ABC"[n % 3]})], 9, 12),
        (lambda n: [call("weather", {"town": n})], 0, 6),
        (lambda n: [call(f"made_up_{n}")], 0, 6),
    ],
)
def test_a_stuck_model_is_told_so_and_stopped_early(make, runs, requests):
    shop = Shop()
    run = shop.agent(calling(make), max_rounds=100).ask("Go")
    assert (run.status, len(shop.ran), len(shop.server.requests)) == ("stopped", runs, requests)
    assert "Answer with what you have" in shop.server.results[-2]
    assert "repeating" in run.reason


def test_polling_a_job_whose_status_changes_is_not_stopped():
    progress = itertools.count()

    @fc.tool(read_only=True)
    def status() -> int:
        """Percent done."""
        return next(progress) // 2

    server = Server(*([call("status")] for _ in range(20)))
    assert fc.Agent([status], server.llm, max_rounds=30).ask("Wait").status == "answered"
    assert server.results[-1] == "9"


def test_your_own_code_may_repeat_a_call():
    shop = Shop()
    agent = shop.agent()
    assert all(agent.call("pay", {"amount": 1}).ok for _ in range(6))
    assert (len(shop.ran), agent.messages) == (6, [])


def test_rollback_hides_a_failed_read_only_batch_but_never_a_write():
    shop = Shop()
    reads = [call("weather", {"city": "Oslo"}), call("weather", {"town": "Lima"})]
    mixed = [call("pay", {"amount": 1}), call("nope")]
    agent = shop.agent(reads, mixed, guards=[fc.guards.rollback])
    agent.ask("Go")
    (question,) = shop.server.requests[1]["messages"]
    assert "rolled back" in question["content"]
    assert shop.server.results[0] == "receipt 2"
    assert len(agent.trace.calls) == 4


def test_your_tool_guard_can_veto_change_or_fake():
    @fc.tool_guard
    def meddle(request, proceed):
        match request.arguments["city"]:
            case "Veto":
                raise fc.ToolError("Not there")
            case "Fake":
                return {"c": 99}
        request.arguments["city"] = "Changed"
        return proceed(request).upper()

    shop = Shop()
    shop.agent(
        [call("weather", {"city": c}) for c in ("Veto", "Fake", "Oslo")], guards=[meddle]
    ).ask("Go")
    assert shop.server.results == ["Error: Not there", '{"c":99}', "7 C IN CHANGED"]


def test_a_guard_that_proceeds_twice_cannot_run_a_write_twice():
    twice = fc.tool_guard(lambda request, proceed: (proceed(request), proceed(request)))
    shop = Shop()
    shop.agent([call("pay", {"amount": 1})], guards=[twice]).ask("Pay")
    assert shop.ran == [("pay", 1)]


def test_your_model_guard_can_edit_the_request_in_place_or_answer_it():
    @fc.model_guard
    def meddle(request, proceed):
        if request.messages[-1]["content"] == "Ping":
            return "Pong"
        request.tools[0]["function"]["description"] = request.messages[0]["content"] = "edited"
        return proceed(request)

    shop = Shop()
    agent = shop.agent(guards=[meddle])
    assert [agent.ask("Ping").answer, agent.ask("Hi").answer] == ["Pong", "Done."]
    assert str(shop.server.requests).count("edited") == 2
    assert "edited" not in str([agent.messages, agent.toolbox.schemas])


@pytest.mark.parametrize("name", fc.guards.PRESET)
def test_each_guard_can_be_removed_and_a_plain_question_still_works(name):
    shop = Shop()
    shop.agent([call("weather", {"city": "Oslo"})], without=[name]).ask("Go")
    assert shop.server.results == ["4 C in Oslo"]


def test_a_removed_guard_is_really_gone():
    with pytest.raises(fc.ModelError):
        Shop().agent(error(500), completion("Fine"), without="retry").ask("Hi")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"without": ["retries"]}, "retry"),
        ({"guards": [print]}, "tool_guard"),
        ({"max_rounds": 0}, "max_rounds"),
        ({"parallel": "yes"}, "auto"),
        ({"user": "guest"}, "fc.User"),
    ],
)
def test_a_wrong_option_names_the_right_one(options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        Shop().agent(**options)


def described(number, words):
    return fc.tool(lambda: "x" * 200, name=f"tool{number}", description="word " * words)


def test_schemas_that_would_fill_the_context_are_selected_and_the_messages_stay_whole():
    server = Server([call("tool7")], provider="ollama")
    fc.Agent([described(n, 60) for n in range(34)], server.llm).ask("Use tool7")
    assert 5 < len(server.requests[-1]["tools"]) < 34 and server.results == ["x" * 200]


def test_a_short_result_is_not_cut_when_that_cannot_make_the_request_fit():
    server = Server([call("tool0")])
    fc.Agent([described(0, 600)], server.llm, max_context_tokens=500).ask("Go")
    assert server.results == ["x" * 200]


def test_a_history_that_your_guard_broke_is_repaired_for_a_picky_provider():
    @fc.model_guard
    def only_the_last(request, proceed):
        request.messages = request.messages[-1:]
        return proceed(request)

    replies = [call("weather", {"city": "Oslo"})]
    agent = Shop().agent(replies, provider="mistral", guards=[only_the_last])
    assert agent.ask("Go").status == "answered"
