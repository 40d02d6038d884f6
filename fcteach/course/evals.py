"""`evaluate`: every case, several times, for each set of tools, model or system prompt.

Judging is in `cases`, one trial in `trial`, and the numbers in `report`. Lesson 11.
"""

import sys
import threading
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

from tqdm import tqdm

from fcteach.course.cases import Case
from fcteach.course.report import Report
from fcteach.course.trial import Trial
from fcteach.course.waiting import BAR
from fcteach.i18n import say
from fcteach.models.connection import connect
from fcteach.models.errors import ModelError
from fcteach.threads import in_background, wait_for
from fcteach.tools.toolbox import Toolbox

__all__ = ["Case", "evaluate"]

HOPELESS = ("auth", "quota", "not_found", "needs_responses", "connection")


def evaluate(
    cases: Case | Iterable[Case],
    tools: Any = (),
    llm: Any = None,
    *,
    system: str | Mapping[str, str | None] | None = None,
    trials: int = 3,
    at_once: int = 4,
    writes: bool = False,
    max_requests: int = 1000,
    quiet: bool = False,
    **options: Any,
) -> Report:
    """Run each case `trials` times. Other keywords, such as `user`, go to each `Agent`.

    To compare, give `tools`, `llm` or `system` as a dict from a label to each alternative.
    """
    cases = [cases] if isinstance(cases, Case) else list(cases)
    if not cases or not all(isinstance(case, Case) for case in cases):
        raise ValueError('Give one or more cases, such as [fc.Case("Rain in Oslo?", "weather")].')
    if not all(isinstance(number, int) and number > 0 for number in (trials, at_once)):
        raise ValueError("trials and at_once are whole numbers above 0.")
    cancelled, planned = threading.Event(), []
    for (label, variant), case in product(_variants(tools, llm, system).items(), cases):
        own = variant | {"system": variant["system"] or case.system}
        own |= {"tools": Toolbox(case.tools)} if case.tools is not None else {}
        _check_names(case, own["tools"])
        planned += [Trial(label, case, options | own, writes, cancelled) for _ in range(trials)]
    plan = _plan(planned, max_requests)
    if not quiet:
        print(plan)
    # A SQLite connection works only on the thread that made it, and writes could race.
    is_bound = any(
        tool.timeout_for(options.get("state")) is None
        for toolbox in {trial.options["tools"] for trial in planned}
        for tool in toolbox
    )
    try:
        _run(planned, 1 if is_bound or writes else at_once, quiet)
    except KeyboardInterrupt:
        print(say("Interrupted. The report holds the trials that finished."))
    finally:
        cancelled.set()
    return Report(planned)


def _variants(tools: Any, llm: Any, system: Any) -> dict[str, dict[str, Any]]:
    def labelled(given: Any) -> dict[Any, Any]:
        if given == {}:
            raise ValueError("A dict of alternatives needs at least one.")
        return dict(given) if isinstance(given, Mapping) else {None: given}

    boxes = {k: it if isinstance(it, Toolbox) else Toolbox(it) for k, it in labelled(tools).items()}
    models = {
        k: connect(it) if isinstance(it, str | None) else it for k, it in labelled(llm).items()
    }
    prompts, variants = labelled(system), {}
    for keys in product(boxes, models, prompts):
        variant = {"tools": boxes[keys[0]], "llm": models[keys[1]], "system": prompts[keys[2]]}
        label = " / ".join(str(key) for key in keys if key is not None)
        variants[label or variant["llm"].label] = variant
    return variants


def _check_names(case: Case, toolbox: Toolbox) -> None:
    for expected in (expected for turn in case.turns for expected in turn.expected):
        if expected.name not in toolbox:
            raise ValueError(
                f"The case {case.name or case.question!r} expects a call of {expected.name!r}, "
                "which is not among the tools. Add the tool, or correct the case."
            )


def _plan(planned: list[Trial], max_requests: int) -> str:
    def most(trials: Iterable[Trial]) -> int:
        return sum(turn.most_replies for trial in trials for turn in trial.case.turns)

    if (real := most(it for it in planned if not it.options["llm"].scripted)) > max_requests:
        raise ValueError(
            f"This eval may make {real:,} requests. Use fewer cases or trials, or allow it with "
            f"max_requests={real}."
        )
    models = "; ".join(dict.fromkeys(trial.options["llm"].label for trial in planned))
    return say(
        "Trials: {trials}. Requests: at most {requests}, not counting retries. Model: {models}",
        trials=len(planned),
        requests=most(planned),
        models=models,
    )


def _run(planned: list[Trial], at_once: int, quiet: bool) -> None:
    waiting, given_up, counting = iter(planned), set(), threading.Lock()

    def work() -> None:
        for trial in waiting:
            if trial.cancelled.is_set():
                return
            if trial.options["llm"] not in given_up:
                trial.prepare()
                trial.run()
                if isinstance(trial.error, ModelError) and trial.error.kind in HOPELESS:
                    given_up.add(trial.options["llm"])
            with counting:
                bar.update()

    with tqdm(total=len(planned), file=sys.stdout, bar_format=BAR, ncols=40, disable=quiet) as bar:
        others = [in_background(work) for _ in range(at_once - 1)]
        work()
        for other in others:
            wait_for(other)
