"""Getting one reply from a model server.

Nothing here knows about the loop. Lessons 1 and 10 do it by hand.
"""
