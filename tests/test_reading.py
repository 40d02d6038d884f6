import json
import pprint
import textwrap

import pytest
from openai.types.chat import ChatCompletionMessage
from test_check import USER, asks, diagnosis, result

import fcteach as fc
from fcteach.pairing import pasted, reading
from fcteach.pairing.reading import read_document, read_messages

TRICKY = "It's “21” ... 🌞 <Role.USER: 'user'>\n```\n" + "long enough to be wrapped " * 5
MESSAGES = [USER, asks("a", "b", content="Looking."), result("a", TRICKY)]
MIXED = [USER, ChatCompletionMessage(**MESSAGES[1]), MESSAGES[2]]
JSON = json.dumps(MESSAGES, ensure_ascii=False, indent=2)
FORMS = {
    "SDK objects": MIXED,
    "tuple": tuple(MIXED),
    "request": {"model": "m", "messages": MIXED},
    "JSON": JSON,
    "JSON request": json.dumps({"messages": MESSAGES}),
    "JSON fragment": f'"messages": {JSON},',
    "JSON with a trailing comma": json.dumps(MESSAGES)[:-1] + ",]",
    "JSON with a comment": f"// It's Monday's log\n{JSON}",
    "JSON from a web page": JSON.replace("  ", "\xa0\xa0"),
    "JSON Lines": "\n\n".join(map(json.dumps, MESSAGES)) + "\n",
    "JSON shown by Jupyter": repr(JSON),
    "print": str(MIXED),
    "print of each": "\n".join(map(repr, MIXED)),
    "print without brackets": "".join(f"{message!r},\n" for message in MIXED),
    "pprint": pprint.pformat(MIXED, width=50),
    "enum": str(MIXED).replace("'role': 'tool'", "'role': <Role.TOOL: 'tool'>"),
    "Jupyter": f"In [3]: messages\nOut[3]:\n{pprint.pformat(MIXED)}",
    "assignment": f"# My bug\nmessages = {MIXED}",
    "call": f"reply = client.chat.completions.create(model='m', messages={MESSAGES})",
    "indented": textwrap.indent(pprint.pformat(MESSAGES), "    "),
    "fence": f"Why a 400?\n\n```json\n{JSON}\n```\nThanks!",
    "fence with a BOM": f"\ufeff```python\n{MIXED}\n```",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_one_list_reads_the_same(form):
    assert read_messages(FORMS[form]) == MESSAGES
    assert fc.check(FORMS[form]) == fc.check(MESSAGES) != []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("form", ["JSON", "pprint", "JSON Lines"])
def test_a_file_saved_by_notepad_reads_the_same(tmp_path, form, encoding):
    path = tmp_path / "消息.txt"
    path.write_text(FORMS[form], encoding=encoding, newline="\r\n")
    assert read_messages(path) == MESSAGES


def test_a_single_message_is_a_list_of_one():
    assert read_messages(json.dumps(USER) + "\n") == [USER]
    assert read_messages({"choices": [{"message": USER}]}) == [USER]


def test_a_saved_conversation_and_its_agent_give_the_agents_messages(tmp_path):
    def get_weather(city: str) -> str:
        """Current weather in a city."""
        return "21 C"

    agent = fc.Agent([get_weather], llm=fc.connect("practice"))
    agent.ask("What is the weather in Tianjin?")
    agent.save(tmp_path / "saved.json")
    assert read_messages(tmp_path / "saved.json") == read_messages(agent) == agent.messages


def test_the_document_keeps_what_stands_beside_the_messages():
    assert read_document("{'messages': [], 'tools': [1]}") == {"messages": [], "tools": [1]}


def test_a_printed_result_that_was_no_string_is_still_no_string():
    text = str([asks("a"), result("a", "X")]).replace("'X'", "datetime.date(2027, 1, 2)")
    assert diagnosis(text) == [(1, "result_not_text")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('[\n {"role": “user”}]', "line 2, column 11.*curly quote"),
        ("Out[1]: [{'content': '天津'，'role': 'user'}]", "line 1, column 26.*full-width"),
        ("```\n[{'content': '天津'}, ...]\n```", "line 2, column 21.*left out"),
        ('[{"role": "user"},\n ...\n {"role": "user"}]', "line 2, column 2.*left out"),
        ("[{'role': 'user'},\n {'role': 'tool'", "line 2, column 17.*stops before"),
        ('[{"role": "user", "content": "cut', "column 30.*stops before"),
        ('[{"role": "user"}\n {"role": "user"}]', "line 2, column 2.*','"),
        ("[{'role': 'user'}\n {'role': 'user'}]", "line 1.*comma"),
        ("[{'content': question}]", "column 14.*name or code"),
        ("[<Message object at 0x7f>]", "line 1, column 2"),
        ("[{'a': '\0'}]", "line 1"),
        ("logs/messages.json", r"Path\('logs/messages.json'\)"),
        (" \n", "empty"),
        ('{"error": "400"}', "no messages"),
        ('{"messages": []}\n{"messages": []}', "2 conversations"),
        ("```\n[]\n```\n```\n[]\n```", "several fenced blocks"),
    ],
)
def test_unreadable_text_gets_the_position_and_the_cause(text, expected):
    with pytest.raises(ValueError, match=expected):
        fc.check(text)


@pytest.mark.parametrize("code", ["[open({!r}, 'w')]", "[Message(content=open({!r}, 'w'))]"])
def test_pasted_code_is_never_run(tmp_path, code):
    with pytest.raises(ValueError, match="nothing is run"):
        fc.check(code.format(str(tmp_path / "made")))
    assert list(tmp_path.iterdir()) == []


def test_a_file_that_is_missing_or_in_another_encoding_says_so(tmp_path):
    path = tmp_path / "messages.json"
    with pytest.raises(ValueError, match="Check the path"):
        fc.check(path)
    path.write_text(json.dumps([USER], ensure_ascii=False), encoding="gbk")
    with pytest.raises(ValueError, match="Save the file as UTF-8"):
        fc.check(path)


def test_nesting_past_the_limit_is_refused():
    loop = [USER]
    loop.append(loop)
    for deep in (loop, "[" * 101 + "]" * 101, "[" * 10**5, "{'a': " * 10**3):
        with pytest.raises(ValueError, match="100 levels"):
            fc.check(deep)


def test_size_past_the_limits_is_refused(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(reading.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="50 MB"):
        fc.check(tmp_path / "huge.json")
    with pytest.raises(ValueError, match="must be JSON"):
        fc.check(str([result("a", "x" * pasted.MAX_PYTHON_CHARACTERS)]))
