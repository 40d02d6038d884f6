"""Describing Python functions to a model, and keeping many of them in order.

Running a call is the agent's job. Lesson 3 starts here.
"""
