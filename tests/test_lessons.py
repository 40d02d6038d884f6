import ast
import re
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest

ROOT = Path(__file__).resolve().parent.parent
build = SimpleNamespace(**runpy.run_path(str(ROOT / "notebooks" / "source" / "build.py")))

SOURCES = build.sources()
LESSONS = [source for source in SOURCES if re.match(r"(?!00)\d\d_", source.name)]
every_source = pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.stem)
every_lesson = pytest.mark.parametrize("source", LESSONS, ids=lambda source: source.stem)
every_notebook = pytest.mark.parametrize(
    ("source", "edition"),
    [
        pytest.param(source, edition, id=f"{source.stem}-{edition or 'en'}")
        for source in SOURCES
        for edition in build.editions(source)
    ],
)


def built(source, edition):
    return nbformat.read(build.built_path(source, edition), as_version=4)


def code(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def verdicts(source, edition):
    outputs = [output for cell in code(built(source, edition)) for output in cell.outputs]
    printed = "".join(output.get("text", "") for output in outputs)
    return re.findall(r"^([○✓✗]) (?:Exercise|练习) (\d+\.\d+)", printed, re.MULTILINE)


@every_notebook
def test_nbval_gets_the_stored_outputs_from_a_copy_of_the_lessons(source, edition, tmp_path):
    environment = build.sandbox(tmp_path) | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    notebook = build.built_path(source, edition).relative_to(build.NOTEBOOKS)
    sanitize = ROOT / "tests" / "nbval_sanitize.cfg"
    options = ["-p", "nbval.plugin", "--nbval", "--nbval-current-env", "--nbval-cell-timeout=300"]
    command = [sys.executable, "-X", "utf8", "-m", "pytest", "-qx", *options]
    command += [f"--nbval-sanitize-with={sanitize}", str(notebook)]
    done = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
    assert not list(tmp_path.rglob("fcteach-progress.json"))


@every_notebook
def test_a_built_notebook_matches_its_source(source, edition):
    def typed(notebook):
        return [(cell.id, cell.cell_type, cell.source, cell.metadata) for cell in notebook.cells]

    assert typed(built(source, edition)) == typed(build.assemble(source, edition))


@every_notebook
def test_a_built_notebook_has_run_and_holds_nothing_of_its_machine(source, edition):
    cells = code(built(source, edition))
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    text = build.built_path(source, edition).read_text("utf-8")
    unwanted = (
        rf"vnd\.jupyter\.widget|ipykernel_\d|site-packages|/tmp/| at 0x|{re.escape(str(ROOT))}/"
    )
    assert re.findall(unwanted, text) == []


@every_notebook
def test_links_lead_to_files_that_the_learner_has(source, edition):
    folder = build.built_path(source, edition).parent
    prose = [cell.source for cell in built(source, edition).cells if cell.cell_type == "markdown"]
    for link in build.RELATIVE_LINK.findall("\n".join(prose)):
        target = (folder / link.partition("#")[0]).resolve()
        assert target.is_relative_to(build.NOTEBOOKS) and target.exists(), link


@every_source
def test_the_chinese_has_kept_up_with_the_english(source):
    assert build.untranslated(source) == [], "Translate these, then run build.py --stamp"


def test_the_chinese_readme_has_kept_up_with_the_english():
    assert build.untranslated(build.README) == [], "Translate, then run build.py --stamp README"


def test_changing_the_english_alone_is_noticed_until_it_is_stamped(tmp_path):
    source = tmp_path / "lesson.py"
    source.write_text("# %% [markdown]\n# Five rounds.\n#\n# <!-- zh -->\n# 五轮。\n", "utf-8")
    build.renew_stamps(source)
    assert build.untranslated(source) == []
    source.write_text(source.read_text("utf-8").replace("Five", "Six"), "utf-8")
    assert build.untranslated(source) == ["Six rounds."]


@every_source
def test_the_chinese_edition_has_the_same_code_but_for_the_language(source):
    english, chinese = ([cell.source for cell in code(built(source, each))] for each in ("", "zh"))
    assert chinese == [english[0] + '\n\nfc.language("zh")', *english[1:]]


@every_lesson
def test_two_or_three_exercises_pass_when_solved_and_not_when_blank(source):
    numbers = [number for _, number in verdicts(source, "")]
    assert len(numbers) in (2, 3)
    assert numbers == [f"{int(source.name[:2])}.{n + 1}" for n in range(len(numbers))]
    for edition, mark in (("", "○"), ("zh", "○"), ("solutions", "✓")):
        assert verdicts(source, edition) == [(mark, number) for number in numbers]


@every_lesson
def test_each_exercise_has_a_hint_and_one_is_a_prediction(source):
    cells = build.cells_of(source)
    blanks = [index for index, cell in enumerate(cells) if "exercise" in build.tags(cell)]
    assert len(blanks) == len(verdicts(source, ""))
    for index in blanks:
        english, _, chinese = build.halves(cells[index - 1])
        assert "<summary>Hint" in english and "<summary>提示" in chinese
        assert "solution" in build.tags(cells[index + 1])
    assert any("expect.predicted(" in cell.source for cell in cells)


@every_lesson
def test_one_cell_is_live_and_says_how_many_requests_it_makes(source):
    cells = code(built(source, ""))
    (live,) = [cell for cell in cells if "live" in build.tags(cell)]
    assert re.match(r"# Live: .*\d+ requests?", live.source)
    assert [cell for cell in cells if re.search(r"^[^#]*fc\.connect\(\)", cell.source, re.M)] == [
        live
    ]


def test_the_hardened_loop_gathers_the_functions_that_the_lesson_checked():
    def functions(cells):
        nodes = [node for cell in cells for node in ast.parse(cell.source).body]
        return {node.name: ast.dump(node) for node in nodes if isinstance(node, ast.FunctionDef)}

    cells = code(built(build.SOURCE / "09_hardened.py", ""))
    (whole,) = [index for index, cell in enumerate(cells) if "hardened-loop" in build.tags(cell)]
    steps, gathered = functions(cells[:whole]), functions([cells[whole]])
    assert [name for name in gathered if gathered[name] != steps.get(name)] == ["get_weather"]


def test_there_are_twelve_lessons_and_the_start_page_links_to_each():
    assert [int(source.name[:2]) for source in LESSONS] == list(range(1, 13))
    for edition in ("", "zh"):
        page = build.built_path(SOURCES[0], edition).read_text("utf-8")
        assert [source.stem for source in SOURCES[1:] if f"({source.stem}.ipynb)" not in page] == []


def test_no_notebook_is_left_over_from_a_source_that_is_gone():
    expected = {build.built_path(each, kind) for each in SOURCES for kind in build.editions(each)}
    found = {*build.NOTEBOOKS.glob("*.ipynb"), *build.NOTEBOOKS.glob("[!.]*/*.ipynb")}
    assert found == expected
