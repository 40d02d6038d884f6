"""The practice model: a scripted stand-in for a model server, needing no key and no network.

It shows how the protocol works and fails. It is no evidence of how real models behave. Every lesson
runs on it.
"""

from fcteach.practice.faults import FAULTS
from fcteach.practice.script import call
from fcteach.practice.server import PracticeServer

__all__ = ["FAULTS", "PracticeServer", "call"]
