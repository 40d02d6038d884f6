"""The one exception whose text the model reads.

Any other is left to the `explain_errors` guard. Lesson 5 shows why those stay private.
"""

from typing import Literal

NextStep = Literal["fix_arguments", "ask_user", "try_later", "give_up"]

ADVICE: dict[NextStep, str] = {
    "fix_arguments": "Correct the call and try again.",
    "ask_user": "Ask the user before you go on.",
    "try_later": "This may pass. Try again later, or tell the user.",
    "give_up": "Do not repeat this call. Tell the user what could not be done.",
}


class ToolError(Exception):
    """Raise it in a tool to tell the model what went wrong, and with `then` what to do next.

    It also promises that the tool changed nothing, so the call may be made again.
    """

    then: NextStep | None = None
    changed_nothing = True

    def __init__(self, text: str, then: NextStep | None = None) -> None:
        if then is not None and then not in ADVICE:
            raise ValueError(f"then={then!r} is not a next step. Use one of {', '.join(ADVICE)}.")
        super().__init__(text)
        self.then = then
