"""What servers demand of a message list: the only copy of the rules. Lesson 2 teaches them.

`pairs` joins calls to results. Each rule in `rules` and `quirks` reports a fault and mends it in
a copy, so `check` and `repair` cannot disagree: one keeps the reports, the other the copy.
"""

from fcteach.pairing.mending import adapted, fresh_id, repair
from fcteach.pairing.problem import Problem
from fcteach.pairing.rules import LEGAL_NAME, check

__all__ = ["LEGAL_NAME", "Problem", "adapted", "check", "fresh_id", "repair"]
