"""`grade`: judge a loop by what it does on the practice server, never by its source or a model.

`scenarios` asks, `trial` plays, `diagnosis` judges and `report` shows. See docs/grader.md. Lessons
1, 4 and 9 each use one level.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

import httpx2

from fcteach.course.exercises import current_check
from fcteach.course.grader.diagnosis import diagnose
from fcteach.course.grader.report import Report, Verdict
from fcteach.course.grader.scenarios import LEVELS, scenarios
from fcteach.course.grader.trial import Loop, Trial
from fcteach.course.waiting import with_progress
from fcteach.course.watchdog import Stopped
from fcteach.i18n import say

_grading = threading.Lock()


def grade(loop: Loop, level: str = "hardened") -> Report:
    """Grade `loop(llm, functions, schemas, question) -> str`, which may be async.

    The levels are "minimal", "parallel" and "hardened". Each includes the one before.
    """
    if not callable(loop):
        raise TypeError(f"Give the function itself, as in fc.grade(run_agent), not {loop!r}.")
    chosen, check = scenarios(level), current_check.get()
    verdicts: list[Verdict] = []
    hangs = 0
    with no_network():
        for scenario in with_progress(chosen):
            # Each hang costs seconds, and a loop that has passed nothing will hang every time.
            if hangs >= (2 if any(each.passed for each in verdicts) else 1):
                verdicts.append(Verdict(scenario, say("Not run, because the loop hangs.")))
                continue
            if check:
                check.allow(Trial.MOST_SECONDS + 10)
            trial = Trial(scenario)
            trial.run(loop)
            if check and isinstance(trial.error, NotImplementedError):
                raise trial.error  # the exercise says "not attempted"
            hangs += trial.hung
            verdicts.append(Verdict(scenario, *diagnose(trial), trial.llm))
    return Report(level, verdicts)


@contextmanager
def no_network() -> Iterator[None]:
    """A loop may use a global client by mistake, and that one may cost money."""
    with (
        _grading,
        patch.object(httpx2.HTTPTransport, "handle_request", side_effect=Stopped),
        patch.object(httpx2.AsyncHTTPTransport, "handle_async_request", side_effect=Stopped),
    ):
        yield


__all__ = ["LEVELS", "Report", "grade"]
