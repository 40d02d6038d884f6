"""What the lessons use beyond the engine: example tools, exercises, the grader and evals.

The engine imports none of it. Every lesson uses some.
"""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
CHECKOUT = None if (PACKAGE / "lessons").is_dir() else PACKAGE.parent  # None if from a wheel
LESSONS = CHECKOUT / "notebooks" if CHECKOUT else PACKAGE / "lessons"
