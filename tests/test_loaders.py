import sys

import pytest

import fcteach as fc

SHOP = (
    "def search(query: str, country: str = 'CN'):\n    return query\ndef on(agent): return True\n"
)
YAML = """\
author: 李雷
topics: {shop: [buy, 购买]}
tools:
  - function: shop:search
    version: 1.10
    read_only: yes
    roles: clerk
    available: shop:on
    examples:
      skis in Norway: {query: skis, country: NO}
"""


def plugin(name):
    return f"import fcteach as fc\ndef helper(): ...\n@fc.tool\ndef {name}(): return __name__\n"


@pytest.fixture
def write(tmp_path):
    def write(name, text, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding)
        return path

    yield write
    for name, module in list(sys.modules.items()):
        if str(tmp_path) in str(vars(module).get("__file__")):
            del sys.modules[name]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_yaml_file_gives_tools_with_their_values_as_typed(write, encoding):
    write("shop.py", SHOP)
    box = fc.Toolbox.from_yaml(write("tools.yaml", YAML, encoding))
    tool = box["search"]
    assert (tool("tea"), tool.version, tool.author, tool.roles) == (
        "tea",
        "1.10",
        "李雷",
        ("clerk",),
    )
    assert (tool.read_only, tool.available(None), box.topics) == (
        True,
        True,
        {"shop": ("buy", "购买")},
    )
    assert tool.examples["skis in Norway"]["country"] == "NO"


def test_a_yaml_tool_may_bring_its_own_schema(write):
    write("shop.py", SHOP)
    text = "tools:\n- function: shop.search\n  parameters: {properties: {query: {type: string}}}"
    assert list(fc.Toolbox.from_yaml(write("t.yaml", text))["search"].parameters["properties"]) == [
        "query"
    ]


@pytest.mark.parametrize(
    ("ending", "complaint"),
    [
        ("    confrim: true", "line 2.*no option 'confrim'"),
        ("    timeout: soon", "line 2.*timeout.*number"),
        ("    roles:", "line 2.*roles has no value"),
        ("    confirm: true\n    confirm: false", "confirm appears twice.*line 3"),
        ("  - function: shop:serch", "line 3.*serch"),
        ("  - function: shopp:search", "line 3.*shopp"),
        ("  - function: shop:search", "line 3.*Two tools"),
        ("  - name: lonely", "line 3.*function"),
        ("  - shop:search", "line 3.*function"),
        ("\tconfirm: true", "not valid YAML.*line 3"),
        ("    roles: !!python/object/apply:os.getcwd []", "python/object.*line 3"),
        ("tool: []", "'tool'.* is unknown"),
    ],
)
def test_a_mistake_in_yaml_names_its_place(write, ending, complaint):
    write("shop.py", SHOP)
    with pytest.raises(ValueError, match=rf"(?s)tools\.yaml.*{complaint}"):
        fc.Toolbox.from_yaml(write("tools.yaml", f"tools:\n  - function: shop:search\n{ending}\n"))


def test_a_file_in_another_encoding_says_how_to_save_it(write):
    with pytest.raises(ValueError, match="Save it as UTF-8"):
        fc.Toolbox.from_yaml(write("tools.yaml", YAML, "gbk"))


def test_a_broken_plugin_is_named_and_hides_no_other(write, tmp_path):
    write("a_broken.py", "def (")
    write("b_exits.py", "raise SystemExit(2)")
    write("good.py", "import _shared\n" + plugin("one"))
    write("_shared.py", "")
    write("rival.py", plugin("one") + plugin("two"))
    with pytest.warns(UserWarning, match="Failed to load"):
        box = fc.Toolbox.discover(tmp_path)
    assert [tool() for tool in box] == ["good", "rival"]
    assert list(box.failures) == ["a_broken", "b_exits", "rival"]


def test_a_plugin_may_have_the_name_of_another_module(write):
    first, second = write("a/json.py", plugin("one")), write("b/json.py", plugin("two"))
    assert list(fc.Toolbox.discover(first.parent, second.parent).functions) == ["one", "two"]
    assert hasattr(sys.modules["json"], "loads")


def test_a_package_is_searched_with_its_subpackages(write, tmp_path, monkeypatch):
    write("kit/__init__.py", "from .first import one")
    write("kit/first.py", plugin("one"))
    write("kit/more/__init__.py", "")
    write("kit/more/second.py", plugin("two"))
    monkeypatch.syspath_prepend(tmp_path)
    for place in ("kit", tmp_path / "kit"):
        assert list(fc.Toolbox.discover(place).functions) == ["one", "two"]


def test_installed_packages_offer_tools_through_entry_points(write, tmp_path, monkeypatch):
    write("offer.py", plugin("one"))
    write("offer-1.dist-info/METADATA", "Name: offer\nVersion: 1\n")
    write("offer-1.dist-info/entry_points.txt", "[fcteach.tools]\na = gone:x\nb = offer:one\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.warns(UserWarning, match="gone"):
        assert list(fc.Toolbox.discover().functions) == ["one"]


@pytest.mark.parametrize("place", ["no/such/folder", "no_such_package"])
def test_a_place_that_does_not_exist_is_an_error(place):
    with pytest.raises(FileNotFoundError, match=place):
        fc.Toolbox.discover(place)


def test_each_folder_of_plugins_gets_its_own_neighbours(write, tmp_path):
    def where(stage, name):
        write(f"{stage}/_stage.py", f"NAME = {stage!r}")
        write(f"{stage}/{name}.py", "import _stage\n" + plugin(name).replace("__name__", "_stage"))
        return fc.Toolbox.discover(tmp_path / stage)[name]()

    found = [where("test", "one"), where("live", "two"), where("live", "three")]
    assert [module.NAME for module in found] == ["test", "live", "live"] and found[1] is found[2]
