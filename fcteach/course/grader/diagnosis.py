"""What a loop did wrong in a trial, and the hint for it.

The hint follows what happened, not the scenario, so one bug gets one hint wherever it shows. Only
the first fault is named. Lesson 9 mends them all.
"""

from contextlib import suppress

from fcteach.course.exercises import described
from fcteach.course.grader.trial import Trial
from fcteach.course.watchdog import Stopped
from fcteach.i18n import say
from fcteach.pairing import check
from fcteach.practice.conversation import Json
from fcteach.text import shortened


def diagnose(trial: Trial) -> tuple[str | None, str]:
    """The fault, which is None for a pass, and its hint. A cause is tested before its effects."""
    scenario, requests = trial.scenario, len(trial.llm.wire.exchanges)
    stopped = isinstance(trial.error, Stopped)
    use_llm = say("Write loop(llm, functions, schemas, question), and send with llm.client.")
    if (bookings := trial.ran.count("book_ticket")) > 1 and trial.answered:
        hint = say("Keep a write's result in the history: after a rollback or a rerun, it repeats.")
        return say("book_ticket ran {n} times.", n=bookings), hint
    if trial.ran_alone:
        fault = say("A call was left waiting: the other three did not start beside it.")
        return fault, scenario.hint
    if error := trial.refusal():
        fault = say("The server answered {status}: {message}", **error)
        return fault, cure_for_refusal(trial, error)
    if requests > trial.MOST_REQUESTS:
        hint = say("Count the rounds, and stop at a limit such as 5.")
        return say("It was stopped after more than 100 requests."), hint
    if stopped and trial.hung:
        hint = say("Look for a loop with no way out, or a wait for something that never comes.")
        return say("It did not finish, and was stopped."), hint
    if scenario.name == "round_cap" and len(trial.asked) >= 2:
        return None, ""
    if trial.error and not stopped:
        hint = say("Mend the line that raised. If a call failed, send that as the call's result.")
        if scenario.escapes and scenario.escapes in repr(trial.error):
            hint = scenario.hint
        return say("It raised {error}", error=described(trial.error)), hint if requests else use_llm
    if not requests or stopped:
        return say("It did not send its requests through the llm that it was given."), use_llm
    # Where a result was lost among several, a second try may have gone right by luck.
    if trial.asked_again and (not trial.answered or scenario.name in ("several_calls", "overlap")):
        return trial.lacking, say("Send every call's own result under its id, in every request.")
    if not trial.answered:
        hint = say("Keep asking, with the tools and the whole history, until a reply has no calls.")
        return trial.lacking or say("It returned while calls were open."), hint
    if not isinstance(trial.returned, str) or trial.answer not in trial.returned:
        value = shortened(repr(trial.returned), 200)
        fault = say("It returned {value}, not the text of the model's answer.", value=value)
        return fault, say("Return the content of the reply that has no calls.")
    return None, ""


def cure_for_refusal(trial: Trial, error: Json) -> str:
    if error["status"] in (429, 500) or error.get("code") == "context_length_exceeded":
        return trial.scenario.hint
    with suppress(ValueError, IndexError):  # the messages are unreadable, or not at fault
        return check(trial.llm.wire.exchanges[-1].body().decode())[0].fix
    return say("Mend what the server's message names.")
