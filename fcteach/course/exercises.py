"""Running an exercise's check and saying how it went. The checks are in the lessons' own cells.

A check never raises, so Run All works on an untouched lesson. See docs/writing-lessons.md. Every
lesson ends with some.
"""

import re
import time
import traceback
from asyncio import CancelledError
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from fcteach.course import progress
from fcteach.course.watchdog import Stopped, run_until
from fcteach.i18n import say
from fcteach.keys import masked
from fcteach.text import shortened


class Wrong(BaseException):
    """A counterexample. It is no `Exception`, so the learner's own handlers let it through."""

    def __init__(self, text: str, evidence: object = None) -> None:
        self.text, self.evidence = masked(text), evidence


class Expect:
    """What a check is given. The first expectation that fails ends the check."""

    def __init__(self, seconds: float) -> None:
        self.met = 0
        self.allow(seconds)

    def allow(self, seconds: float) -> None:
        """Let the check run for this long from now."""
        self.deadline = time.monotonic() + seconds

    def __call__(self, actual: object, expected: object, what: str = "") -> None:
        """`actual` equals `expected`. `what` names the case, best as the code that was run."""
        self.that(actual == expected, repr(expected), actual, what)

    def that(self, holds: object, expected: str, actual: object, what: str = "") -> None:
        """For when many answers are right: `expected` describes them."""
        if holds:
            self.met += 1
            return
        lines = [what, say("Expected: {value}", value=shortened(expected, 600))]
        evidence = actual if hasattr(actual, "_repr_html_") else None  # such as a grader's report
        if evidence is None:
            lines.append(say("Actual:   {value}", value=shortened(repr(actual), 600)))
        raise Wrong("\n".join(filter(None, lines)), evidence)

    def predicted(self, guess: object, outcome: object) -> None:
        """A wrong guess is not told the outcome, which the learner can still work out."""
        typed = str(guess).strip().casefold()
        if isinstance(outcome, int) and re.fullmatch(r"-?\d+(\.\d*)?", typed):
            if float(typed) > outcome:
                raise Wrong(say("You predicted {guess}. That is too many.", guess=typed))
            if float(typed) < outcome:
                raise Wrong(say("You predicted {guess}. That is too few.", guess=typed))
        elif typed != str(outcome).strip().casefold():
            raise Wrong(say("You predicted {guess}. Something else happens.", guess=repr(guess)))
        self.met += 1


current_check: ContextVar[Expect | None] = ContextVar("current_check", default=None)


def described(error: BaseException) -> str:
    """The exception, and the last line of a notebook cell that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.line for frame in frames if re.search(r"ipykernel_\d|<ipython", frame.filename)]
    text = shortened(f"{type(error).__name__}: {error}", 600)
    return masked(say("{error}, at `{line}`", error=text, line=lines[-1]) if lines else text)


def exercise(
    number: str, *answers: object, seconds: float = 10
) -> Callable[[Callable[[Expect], Any]], None]:
    """Run the decorated check at once, print the verdict, and record a pass.

    The exercise is not attempted while one of `answers` is `...`, or while the learner's code
    raises NotImplementedError.
    """
    if not isinstance(number, str) or not re.fullmatch(progress.NUMBER, number):
        raise ValueError(f'An exercise is numbered by its lesson, like "4.2", not {number!r}.')

    def run(check: Callable[[Expect], Any]) -> None:
        try:
            if any(answer is ... for answer in answers):
                raise NotImplementedError
            run_check(check, seconds)
        except NotImplementedError:
            print(say("○ Exercise {number}: not attempted.", number=number))
        except Wrong as wrong:
            print(say("✗ Exercise {number}: not right yet.", number=number), wrong.text, sep="\n")
            if wrong.evidence is not None:
                from IPython.display import display

                display(wrong.evidence)  # type: ignore[no-untyped-call]
        else:
            print(say("✓ Exercise {number}: passed.", number=number))
            try:
                progress.record(number)
            except (OSError, ValueError) as error:
                print(say("Your progress was not saved: {error}", error=error))

    return run


def run_check(check: Callable[[Expect], Any], seconds: float) -> None:
    expect = Expect(seconds)

    def work() -> Any:
        current_check.set(expect)  # on the check's own thread, for `grade` to find
        return check(expect)

    try:
        run_until(lambda: time.monotonic() > expect.deadline, work)
    except NotImplementedError:
        raise
    except Stopped:
        text = say("Stopped after {seconds} seconds. Does every loop end?", seconds=seconds)
        raise Wrong(text) from None
    except (Exception, SystemExit, CancelledError) as error:
        raise Wrong(say("It raised {error}", error=described(error))) from None
    if not expect.met:
        raise ValueError("This check expected nothing, so it could not fail. Call expect(...).")
