"""The outcome of grading, as text and as HTML that also reads without its styles.

A failure carries the requests that the loop made, for the inspector to show. Nothing is judged
here. Lesson 1 shows the first report.
"""

from dataclasses import dataclass
from html import escape

from fcteach.course.grader.scenarios import Scenario
from fcteach.i18n import say
from fcteach.models.llm import LLM

GREEN, RED = "var(--jp-success-color1, green)", "var(--jp-error-color1, firebrick)"
# MathJax would typeset the text between two dollar signs.
FRAME = '<div class="tex2jax_ignore mathjax_ignore" style="overflow-wrap:anywhere">{}</div>'


@dataclass
class Verdict:
    scenario: Scenario
    actual: str | None  # what went wrong
    hint: str = ""
    llm: LLM | None = None  # for fc.inspect; None if the scenario was not run

    @property
    def passed(self) -> bool:
        return self.actual is None

    def facts(self) -> dict[str, str]:
        if self.llm is None:
            return {say("Actual"): str(self.actual)}
        return {
            say("Question"): self.scenario.question,
            say("Expected"): self.scenario.expected,
            say("Actual"): str(self.actual),
            say("Hint"): self.hint,
            say("Reread"): f"{self.scenario.lesson}.ipynb",
        }

    def __repr__(self) -> str:
        if self.passed:
            return f"✓ {self.scenario.title}"
        facts = (f"    {label}: {text}" for label, text in self.facts().items())
        return "\n".join([f"✗ {self.scenario.title}", *facts])

    def html(self, opened: bool) -> str:
        title = escape(self.scenario.title)
        if self.passed:
            return f'<div style="margin:.3em 0 0 1em"><b style="color:{GREEN}">✓</b> {title}</div>'
        facts = {label: escape(text) for label, text in self.facts().items()}
        if lesson := facts.get(say("Reread")):
            facts[say("Reread")] = f'<a href="{lesson}">{lesson}</a>'
        items = "".join(f"<li><b>{label}</b>: {text}</li>" for label, text in facts.items())
        return (
            f'<details{" open" * opened} style="margin-top:.3em"><summary style="cursor:pointer">'
            f'<b style="color:{RED}">✗ {title}</b></summary>'
            f'<div style="margin:.4em 0 .8em 2em"><ul>{items}</ul>{self.inspected()}</div>'
            "</details>"
        )

    def inspected(self) -> str:
        if self.llm is None or not self.llm.wire.exchanges:
            return ""
        from fcteach.inspector import inspect

        return str(inspect(self.llm).html())


@dataclass
class Report:
    level: str
    verdicts: list[Verdict]

    @property
    def total(self) -> int:
        return len(self.verdicts)

    @property
    def passed(self) -> int:
        return self.total - len(self.failures)

    @property
    def failures(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if not verdict.passed]

    def __bool__(self) -> bool:
        return not self.failures

    def headline(self) -> str:
        score = say(
            "{passed} of {total} passed at level {level}, on the practice model (scripted).",
            passed=self.passed,
            total=self.total,
            level=self.level,
        )
        untested = say(
            "Not graded: repeated or empty ids, illegal tool names, timeouts, the call log, and "
            "keeping an exception's text, which may hold a secret, from the model."
        )
        return f"{score} {untested}" if self and self.level == "hardened" else score

    def __repr__(self) -> str:
        return "\n".join([self.headline(), *map(repr, self.verdicts)])

    def _repr_html_(self) -> str:
        first = next(iter(self.failures), None)
        rows = "".join(verdict.html(opened=verdict is first) for verdict in self.verdicts)
        return FRAME.format(f"<p><b>{escape(self.headline())}</b></p>{rows}")
