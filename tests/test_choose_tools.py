import pytest

import fcteach as fc
from fcteach.practice.script import call

ABOUT = {
    "get_weather": "The weather in a city.",
    "book_hotel": "Reserve a hotel room.",
    "send_email": "Send an email.",
    "translate": "Translate a text.",
}


def described(name, description="Keeps the ledger tidy.", **options):
    schema = {"name": name, "description": description}
    return fc.Tool.from_schema(schema, lambda: "done", read_only=True, **options)


def many(*more, **options):
    # The fillers come first, so that no test passes by the order of the toolbox.
    fillers = [described(f"filler_{n}") for n in range(20)]
    return fc.Toolbox([*fillers, *(described(*pair) for pair in ABOUT.items()), *more], **options)


class Chat:
    """An agent on scripted replies, which notes the tools that each request offered."""

    def __init__(self, tools, **options):
        self.offers, self.replies = [], []
        self.agent = fc.Agent(tools, fc.connect("practice", script=self.reply), **options)

    def reply(self, body):
        self.offers.append([tool["function"]["name"] for tool in body.get("tools", ())])
        return self.replies.pop(0)

    def ask(self, question, calls=(), answer="OK."):
        self.replies = [*map(call, calls), answer]
        assert self.agent.ask(question).status == "answered"
        return self.offers[-1]


def test_up_to_max_tools_all_are_offered_and_nothing_is_embedded():
    box = many(embed=lambda texts: pytest.fail("embedded"))
    assert Chat(box, max_tools=len(box)).ask("Weather?") == [tool.name for tool in box]


def test_above_it_the_needed_tools_are_offered_in_the_order_of_the_toolbox():
    chat = Chat(many(), max_tools=2)
    assert chat.ask("Translate this, then check the weather") == ["get_weather", "translate"]
    assert chat.agent.trace.rounds[0].notes[0].text == "Offered 2 of 24 tools."


@pytest.mark.parametrize("limit", [1, 2, 5])
@pytest.mark.parametrize("calls", [[], ["get_weather"]])
def test_follow_ups_keep_the_subject(limit, calls):
    chat = Chat(many(), max_tools=limit)
    chat.ask("What is the weather in Oslo?", calls)
    for follow_up in ("and tomorrow?", "那后天呢？"):
        assert "get_weather" in chat.ask(follow_up)


def test_yes_gets_the_tool_that_the_model_proposed():
    chat = Chat(many(), max_tools=3)
    chat.ask("I arrive late", answer="Shall I reserve a hotel room?")
    assert "book_hotel" in chat.ask("yes")


@pytest.mark.parametrize("limit", [1, 2, 3])
def test_a_new_subject_gets_its_tool_however_many_are_in_use(limit):
    chat = Chat(many(), max_tools=limit)
    chat.ask("Tidy the ledger", ["filler_1", "filler_2", "filler_3"])
    assert "send_email" in chat.ask("Email Ana")
    assert {len(offer) for offer in chat.offers} == {limit}


def test_tools_in_use_stay_though_nobody_names_them():
    chat = Chat(many(), max_tools=4)
    assert {"filler_17", "filler_19"} <= set(chat.ask("Go", ["filler_17", "filler_19"]))
    for question in ("Weather?", "Hotel?", "Translate it", "Email it", "Weather again?"):
        assert {"filler_17", "filler_19"} <= set(chat.ask(question))


def test_each_round_of_a_question_offers_the_same_tools():
    chat = Chat(many(), max_tools=4)
    chat.ask("Weather?", ["get_weather"])
    chat.ask("Book a hotel and email me", ["book_hotel", "send_email"])
    assert chat.offers[2] == chat.offers[3] == chat.offers[4]


def test_a_forbidden_tool_is_not_offered_even_if_asked_for_or_used_before():
    state = {"open": True}
    refund = described("refund", roles="admin")
    vault = described("open_vault", available=lambda agent: agent.state["open"])
    chat = Chat(many(refund, vault), max_tools=3, state=state)
    assert "open_vault" in chat.ask("Refund me and open the vault", ["refund", "open_vault"])
    state["open"] = False
    assert "open_vault" not in chat.ask("Open the vault again")
    assert not any("refund" in offer for offer in chat.offers)


def travel(**options):
    tools = [described("clock"), described("plan", group="travel"), described("pay", group="shop")]
    topics = {"travel": ["flight", "Rental car", "city", "航班"]}
    return Chat(fc.Toolbox(tools, topics=topics), **options)


@pytest.mark.parametrize(
    "question", ["Any FLIGHTS?", "a rental\ncar", "two cities", "查MU航班号", "订个flight吧"]
)
def test_a_topic_switches_its_group_on_for_the_rest_of_the_conversation(question):
    chat = travel()
    assert chat.ask("Hello") == ["clock", "pay"]
    assert chat.ask(question) == ["clock", "plan", "pay"]
    assert chat.ask("Thanks") == ["clock", "plan", "pay"]


@pytest.mark.parametrize("question", ["a preflight check", "my rental card", "electricity"])
def test_part_of_another_word_is_no_mention(question):
    assert "plan" not in travel().ask(question)


def test_selection_does_not_bring_back_a_group_that_is_off():
    assert travel(max_tools=1).ask("plan") == ["clock"]


def test_a_loaded_conversation_is_offered_the_same_tools(tmp_path):
    chat = Chat(many(), max_tools=2)
    chat.ask("Weather?", ["get_weather"])
    chat.agent.save(tmp_path / "chat.json")
    before = chat.ask("and tomorrow?")
    chat.agent = fc.Agent.load(tmp_path / "chat.json", many(), chat.agent.llm)
    assert chat.ask("and tomorrow?") == before


def test_a_topic_that_is_added_later_counts_from_the_start_of_the_conversation():
    box = fc.Toolbox([fc.tool(lambda: 1, name="fly", group="travel")], topics={"travel": "flight"})
    agent = fc.Agent(box)
    agent.ask("I like planes"), agent.ask("Hello")
    box.topics["travel"] = ("plane",)
    agent.ask("Hello")
    assert [len(tools) for _, _, tools in agent.trace.requests()] == [0, 0, 1]
