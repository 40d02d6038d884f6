import pytest
from hypothesis import given
from hypothesis import strategies as st

import fcteach as fc
from fcteach.course.examples import TOOLS


def described(description, name="f", **options):
    return fc.tool(lambda: None, name=name, description=description, **options)


def rules(*tools):
    return [finding.rule for finding in fc.Toolbox(tools).lint()]


@pytest.mark.parametrize(
    "text",
    ["处理用户数据", "Get weather", "获取天气信息", "Processes the input data.", "A useful tool"],
)
def test_a_vague_description_is_flagged(text):
    assert rules(described(text)) == ["vague"]


@pytest.mark.parametrize(
    "text",
    [
        "Current weather in a city.",
        "Add two numbers.",
        "Get the current time.",
        "查询城市的当前天气。",
    ],
)
def test_a_short_clear_description_passes(text):
    assert rules(described(text)) == []


def test_every_example_tool_passes():
    assert rules(*TOOLS) == []


def test_missing_and_bloated_descriptions_are_flagged():
    assert rules(described(""), described("Lists trains by line. " * 60, "g")) == [
        "missing",
        "bloated",
    ]


def test_a_bare_parameter_is_flagged_by_name():
    def store(data, note: str):
        """Store a reading in the weather archive.

        Args:
            note: The input.
        """

    found = [(it.parameter, it.rule) for it in fc.Toolbox([store]).lint()]
    assert found == [("data", "missing"), ("data", "untyped"), ("note", "vague")]


@pytest.mark.parametrize(
    ("first", "second", "overlap"),
    [
        ("Get the current weather for a city.", "Fetches current weather in a given city.", True),
        ("Search the shop for products by keyword.", "Find products in the shop by keyword.", True),
        ("查询指定城市的当前天气", "获取某个城市当前的天气", True),
        ("Delete a user by its id.", "Delete a task by its id.", False),
        ("Convert Celsius to Fahrenheit.", "Convert Fahrenheit to Celsius.", False),
        ("把摄氏度转换为华氏度", "把华氏度转换为摄氏度", False),
        ("Get the current weather for a city.", "Get the weather forecast for a city.", False),
    ],
)
def test_near_identical_tools_are_flagged(first, second, overlap):
    assert rules(described(first), described(second, "g")) == ["overlapping"] * overlap


def test_a_wrong_example_and_a_misspelt_dependency_are_flagged():
    tool = described("Lists the trains of today.", examples={"Trains?": {"day": 1}}, after="logn")
    assert rules(tool) == ["example", "after"]


def test_findings_are_in_the_chosen_language():
    fc.language("zh")
    assert "太笼统" in repr(fc.Toolbox([described("处理用户数据")]).lint())


@given(st.lists(st.sets(st.sampled_from("bcdefghjklmn"), max_size=12), max_size=8))
def test_overlaps_are_those_that_comparing_every_pair_finds(meanings):
    tools = [
        fc.tool(lambda: None, name=f"t{n}", description=" ".join(words))
        for n, words in enumerate(meanings)
    ]
    expected = [
        f"t{n}"
        for n, words in enumerate(meanings)
        if words and any(len(words & other) >= 0.8 * len(words | other) for other in meanings[:n])
    ]
    assert [it.tool for it in fc.Toolbox(tools).lint() if it.rule == "overlapping"] == expected
