import asyncio
import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

import fcteach as fc
from fcteach.course import progress
from fcteach.course.source import show_source
from fcteach.course.waiting import with_progress


@pytest.fixture(autouse=True)
def lessons(tmp_path, monkeypatch):
    (tmp_path / "00_start.ipynb").touch()
    (tmp_path / "zh").mkdir()
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def verdict(capsys):
    def run(check, *answers, **options):
        fc.exercise("4.1", *answers, **options)(check)
        return capsys.readouterr().out

    return run


def blank(*_):
    raise NotImplementedError


def test_an_untouched_function_or_value_is_not_attempted(verdict, lessons):
    assert verdict(lambda expect: expect(blank(), 1)) == "○ Exercise 4.1: not attempted.\n"
    assert "not attempted" in verdict(lambda expect: expect(1, 1), 3, ...)
    assert "not attempted" in verdict(lambda expect: expect(fc.grade(blank).passed, 12))
    assert not (lessons / progress.FILE).exists()


def test_a_right_answer_passes_and_is_recorded(verdict):
    assert verdict(lambda expect: expect(2 * 3, 6)) == "✓ Exercise 4.1: passed.\n"
    assert progress.passed() == {"4.1"}


def test_a_wrong_answer_shows_the_first_counterexample(verdict):
    def check(expect):
        for n in (2, 3, 4):
            expect(n * n, 2 * n, f"double({n})")

    assert verdict(check).splitlines()[1:] == ["double(3)", "Expected: 6", "Actual:   9"]
    assert progress.passed() == set()


def test_a_wrong_loop_shows_its_report(verdict):
    def check(expect):
        report = fc.grade(lambda *_: "sunny", "minimal")
        expect.that(report, "all of them", report)

    assert "0 of 4 passed" in verdict(check)


def test_a_wrong_prediction_is_not_told_the_outcome(verdict):
    text = verdict(lambda expect: expect.predicted(3, 57))
    assert "You predicted 3" in text and "57" not in text
    assert "passed" in verdict(lambda expect: expect.predicted(" Paused", "paused"))


@pytest.mark.parametrize(
    ("guess", "told"),
    [(4, "too few"), (10, "too many"), (" 6", "too many"), (5.0, "passed"), ("five", "else")],
)
def test_a_predicted_number_is_told_which_way_it_is_wrong(verdict, guess, told):
    assert told in verdict(lambda expect: expect.predicted(guess, 5))


def test_an_exception_or_an_exit_is_a_verdict(verdict):
    assert "It raised ZeroDivisionError" in verdict(lambda expect: 1 / 0)
    assert "It raised SystemExit" in verdict(lambda expect: sys.exit())


def test_an_endless_answer_is_stopped(verdict):
    def check(expect):
        while True:
            pass

    assert "Stopped after 0.1 seconds" in verdict(check, seconds=0.1)


def test_a_check_may_be_async(verdict):
    async def check(expect):
        expect(await asyncio.sleep(0, "late"), "early")

    assert "Actual:   'late'" in verdict(check)


def test_a_check_that_expects_nothing_is_the_writers_error(verdict):
    with pytest.raises(ValueError, match="could not fail"):
        verdict(lambda expect: None)


def test_verdicts_speak_chinese(verdict):
    fc.language("zh")
    assert verdict(lambda expect: expect(1, 2)) == "✗ 练习 4.1：还不对。\n预期：2\n实际：1\n"


def test_both_editions_share_one_versioned_file(lessons, monkeypatch):
    progress.record("1.1")
    monkeypatch.chdir(lessons / "zh")
    progress.record("1.2")
    saved = json.loads((lessons / progress.FILE).read_text())
    assert saved == {"format": "fcteach.progress", "version": 1, "passed": ["1.1", "1.2"]}


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-6].encode(),
        lambda text: b"\xff\x00" + text.encode(),
        lambda text: text.replace('"version": 1', '"version": null').encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
    ],
)
def test_what_a_damaged_file_still_holds_is_kept(lessons, damage):
    progress.record("1.1")
    progress.record("2.1")
    path = lessons / progress.FILE
    path.write_bytes(damage(path.read_text() + "  "))
    progress.record("3.1")
    assert json.loads(path.read_bytes())["passed"] == ["1.1", "2.1", "3.1"]


def test_a_newer_file_is_left_alone_and_the_learner_is_told(lessons, verdict):
    newer = '{"format": "fcteach.progress", "version": 2}'
    (lessons / progress.FILE).write_text(newer)
    assert "Upgrade fcteach" in verdict(lambda expect: expect(1, 1))
    assert (lessons / progress.FILE).read_text() == newer


def test_kernels_that_save_at_once_lose_nothing():
    code = (
        "import sys; from fcteach.course import progress\n"
        "print(flush=True); input()\n"
        "for n in range(15): progress.record(f'{sys.argv[1]}.{n}')"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    kernels = [subprocess.Popen([sys.executable, "-c", code, each], **pipes) for each in "123"]
    for kernel in kernels:
        kernel.stdout.readline()
    for kernel in kernels:
        kernel.stdin.write(b"\n")
        kernel.stdin.flush()
    for kernel in kernels:
        kernel.communicate()
    assert len(progress.passed()) == 45


def test_the_start_page_marks_each_exercise_of_each_lesson(lessons, capsys):
    cells = [{"source": [f'@fc.exercise("1.{n}", guess)\n']} for n in (1, 2)]
    (lessons / "01_fifty_lines.ipynb").write_text(json.dumps({"cells": cells}))
    progress.record("1.2")
    progress.show()
    assert capsys.readouterr().out.split() == ["01_fifty_lines", "○", "1.1", "✓", "1.2"]


def test_source_is_shown_from_the_package_itself(capsys):
    show_source(progress.record)
    shown = capsys.readouterr().out
    assert "fcteach/course/progress.py" in shown and "def record(number" in shown


@pytest.mark.parametrize("cell", [None, "a cell"])
def test_slow_work_shows_a_bar_only_to_someone_watching_and_then_wipes_it(
    cell, monkeypatch, capsys
):
    shown, clock = [], iter(range(1000))

    def draw(bundle, **_):
        shown.append(bundle["text/plain"])
        return SimpleNamespace(update=draw)

    monkeypatch.setattr("fcteach.course.waiting.current_cell", lambda: (cell, 1))
    monkeypatch.setattr("IPython.display.display", draw)
    monkeypatch.setattr("tqdm.std.time", lambda: next(clock))
    assert list(with_progress("abc")) == ["a", "b", "c"]
    assert any(text.endswith("2/3") for text in shown) is bool(cell)
    assert not any(shown[-1:]) and not capsys.readouterr().out
