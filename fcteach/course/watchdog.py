"""Running a learner's code, which may never finish, without losing the kernel.

It runs on a thread of its own. Threads that it starts itself are not stopped. Every lesson's
exercises run under it.
"""

import asyncio
import ctypes
import inspect
import sys
import sysconfig
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from itertools import chain, repeat
from pathlib import Path
from typing import Any, NoReturn

LIBRARIES = (
    *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")),
    str(Path(__file__).parent.parent),
)


class Stopped(BaseException):
    """Raised inside code that has run for too long. `except Exception` does not catch it."""


class Parked(BaseException):
    """For code that swallows even `Stopped`: raising this puts its thread to sleep for good."""

    def __init__(self) -> None:
        threading.Event().wait()


class Runner(threading.Thread):
    def __init__(self, work: Callable[[], Any]) -> None:
        super().__init__(daemon=True)
        self.work, self.outcome = work, Future[Any]()
        self.signals = chain(repeat(Stopped, 3), repeat(Parked))

    def run(self) -> None:
        with asyncio.Runner() as event_loop:  # asyncio.get_event_loop() finds it, as in a script
            try:
                value = self.work()
                if inspect.isawaitable(value):
                    value = event_loop.run(wait(value))
                self.outcome.set_result(value)
            except BaseException as error:
                self.outcome.set_exception(error)

    def stop(self) -> None:
        """Raise only on the learner's own lines: inside a library, a lock might stay held."""
        for _ in range(500):
            if not (frame := sys._current_frames().get(self.ident or 0)) or not self.is_alive():
                return
            if not str(frame.f_globals.get("__file__")).startswith(LIBRARIES):
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(self.ident or 0), ctypes.py_object(next(self.signals))
                )
                self.join(0.1)
            self.join(0.005)


async def wait(awaitable: Awaitable[Any]) -> Any:
    return await awaitable


def run_until(give_up: Callable[[], bool], work: Callable[[], Any]) -> Any:
    """Return or raise what `work` does, sync or async. Raise `Stopped` once `give_up()` is true."""
    runner = Runner(work)
    runner.start()
    try:
        while not runner.outcome.done() and not give_up():
            runner.join(0.02)
        if not runner.outcome.done():
            raise Stopped
    finally:  # also when the learner interrupts the cell
        if not runner.outcome.done():
            threading.Thread(target=runner.stop, daemon=True).start()
            runner.join(0.2)
    return runner.outcome.result()


def stop_here() -> NoReturn:
    """Stop the learner's code from a function of ours that it has called."""
    thread = threading.current_thread()
    raise next(thread.signals) if isinstance(thread, Runner) else Stopped


def after(seconds: float) -> Callable[[], bool]:
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() > deadline
