"""What `fc.inspect` returns: a plain object that shows as a widget, as HTML or as text.

Widgets and plots are imported only when they are asked for. Lesson 1 opens the first one.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from fcteach.agent import Agent
from fcteach.i18n import say
from fcteach.inspector import traffic
from fcteach.inspector.markup import Html, fold, framed, joined, style, tag
from fcteach.inspector.render import json_html, round_html
from fcteach.inspector.rows import Tally, message_rows
from fcteach.inspector.scene import Detail, Scene
from fcteach.inspector.steps import Step, list_steps, trace_steps, worth_seeing
from fcteach.inspector.terminal import round_text
from fcteach.models.llm import LLM
from fcteach.pairing.reading import read_document
from fcteach.saved import Saved
from fcteach.storage import FilePath
from fcteach.text import visible
from fcteach.trace import Trace

STORED = Detail(recent=16, new=40, characters=2000, brief=True)
PAGE = Detail(recent=3, new=10**9, characters=10**9, check_all=False, raw=True)
PAGE_START = (
    '<!doctype html><meta charset="utf-8"><title>fcteach</title>'
    '<meta name="viewport" content="width=device-width">'
    '<meta http-equiv="Content-Security-Policy" content="default-src \'none\'; '
    "style-src 'unsafe-inline'\">"
)


class Shown:
    """A live widget in a kernel, and HTML that reads without one."""

    def html(self) -> str:
        raise NotImplementedError

    def widget(self) -> Any:
        raise NotImplementedError

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        live: dict[str, Any] = self.widget()._repr_mimebundle_()
        return live | {"text/html": str(self.html()), "text/plain": repr(self)}


class Inspector(Shown):
    def __init__(
        self,
        source: Any,
        round: int | None = None,
        provider: str | None = None,
        conversation: int | None = None,
    ) -> None:
        source = getattr(source, "agent", source)  # a run, a game, a playground or a trial
        self.agent = source if isinstance(source, Agent) else None
        self.provider, self.forks = provider, list[Agent]()
        self.source = _readable(self.agent.trace if self.agent else source, provider)
        self._tally = Tally()
        self.conversations: dict[int, list[Step]] = {}
        self.conversation, self.round, self.follows = conversation or 0, 0, False
        self.refresh()
        if conversation is not None and conversation not in self.conversations:
            raise ValueError(
                f"There is no conversation {conversation} of {len(self.conversations)}."
            )
        if round is not None and round not in range(1, len(self.steps) + 1):
            raise ValueError(f"There is no round {round!r}. The rounds are 1 to {len(self.steps)}.")
        self.round, self.follows = round or worth_seeing(self.steps), round is None

    @property
    def steps(self) -> list[Step]:
        return self.conversations.get(self.conversation, [])

    @property
    def watchers(self) -> list[Callable[[], None]]:
        if isinstance(self.source, LLM):
            return self.source.wire.watchers
        return self.source.watchers if isinstance(self.source, Trace) else []

    def refresh(self) -> None:
        """Read what has happened since. The view stays with its conversation."""
        seen = len(self.steps)
        if isinstance(self.source, LLM):
            self.conversations = traffic.conversations(self.source)
        else:
            steps = trace_steps(self.source) if isinstance(self.source, Trace) else self.source
            self.conversations = {1: steps} if steps else {}
        if self.conversation not in self.conversations:
            self.conversation = next(reversed(self.conversations), 0)
        if (self.follows and len(self.steps) != seen) or not 0 < self.round <= len(self.steps):
            self.round = len(self.steps)

    def scene(self, detail: Detail) -> Scene:
        return Scene(self.steps, self.round, self.provider, detail, self._tally)

    def title(self, conversation: int) -> str:
        step = self.conversations[conversation][0]
        asked = [m for m in map(step.as_chat, step.sent) if m.get("role") == "user"]
        question = " ".join(message_rows(0, asked[-1])[0].text.split()) if asked else ""
        failed = " ✗" if self.conversations[conversation][-1].error else ""
        return f"{conversation}.{failed} {visible(question)[:60]}"

    def footnote(self) -> str:
        if not self.steps:
            return say("Nothing has been sent yet.")
        notes = []
        if len(self.conversations) > 1:
            n, total = self.conversation, max(self.conversations)
            notes.append(say("Conversation {n} of {total} on this client", n=n, total=total))
        return " · ".join(filter(None, [*notes, self._dropped()]))

    def _dropped(self) -> str:
        count = self.source.wire.dropped if isinstance(self.source, LLM) else 0
        return say("Older requests dropped to save memory: {n}", n=count) if count else ""

    def html(self, detail: Detail = STORED) -> Html:
        body = round_html(self.scene(detail)) if self.steps else ""
        card = framed(body, tag("div", "fc-gap", self.footnote()))
        return joined(style("card"), card) if detail.brief else card

    def widget(self) -> Any:
        from fcteach.inspector.panel import InspectorPanel

        return InspectorPanel(self).shown()

    def to_html(self, path: FilePath | None = None) -> str:
        """Every round, as one page that needs no network and no script. Saved, given a `path`."""
        self.refresh()
        cards = [self._card(number) for number in sorted(self.conversations)]
        footnote = framed(tag("div", "fc-gap", self._dropped() if cards else self.footnote()))
        page = PAGE_START + joined(style("card"), style("page"), *cards, footnote)
        if path is not None:
            Path(path).expanduser().write_text(page, encoding="utf-8")
        return page

    def _card(self, conversation: int) -> Html:
        """Radio buttons choose the round, so the arrow keys step through them."""
        steps, tabs, tools = self.conversations[conversation], [], None
        opened = self.round if conversation == self.conversation else worth_seeing(steps)
        for number, step in enumerate(steps, 1):
            detail = PAGE
            if number in (opened, len(steps)):
                detail = replace(PAGE, recent=step.length, check_all=True)
            section = [round_html(Scene(steps, number, self.provider, detail, self._tally))]
            if step.tools and step.tools != tools:
                section.append(fold(say("Raw JSON of the tools"), json_html(tools := step.tools)))
            name, checked = f"c{conversation}", " checked" * (number == opened)
            button = f'<input type="radio" name="{name}" id="{name}r{number}"{checked}>'
            label = f'<label for="{name}r{number}">{number}{" ✗" * bool(step.error)}</label>'
            tabs += [Html(button + label), tag("section", "", *section)]
        title = tag("h2", "", self.title(conversation)) if len(self.conversations) > 1 else ""
        return framed(title, tag("div", "fc-tabs", *tabs))

    def plot_timeline(self) -> None:
        """When each request and each call ran."""
        from fcteach.inspector import plots

        self.refresh()
        plots.timeline(self.steps, self.agent.trace.direct if self.agent else [])

    def plot_tokens(self) -> None:
        """What each round's tokens were spent on."""
        from fcteach.inspector import plots

        self.refresh()
        plots.tokens(self.steps)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        self.refresh()
        return super()._repr_mimebundle_(**options)

    def __repr__(self) -> str:
        self.refresh()
        text = round_text(self.scene(STORED)) if self.steps else ""
        return "\n".join(filter(None, [text, self.footnote()]))


def _readable(source: Any, provider: str | None) -> LLM | Trace | list[Step]:
    if isinstance(source, LLM | Trace):
        return source
    document = read_document(source)
    if isinstance(document, dict) and document.get("format") == "fcteach.conversation":
        return Saved.of(document).trace
    return list_steps(document, provider)
