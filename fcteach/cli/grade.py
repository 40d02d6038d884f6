"""`fcteach grade FOLDER`: a class's loops as a table.

The grading is in `course.grader`. It is in no lesson, but in `docs/teaching.md`.
"""

from argparse import Namespace

from fcteach.cli import show
from fcteach.course.grader.submissions import grade_folder
from fcteach.i18n import say


def run(options: Namespace) -> int:
    for row in grade_folder(options.folder, options.output, options.level):
        show(f"{row['passed']:2}/{row['total']}  {row['file']}")
    show(say("Saved as {file}", file=options.output))
    return 0
