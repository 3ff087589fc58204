"""Whether two things are the same object. No other part of lensfind decides that.

A cutout is known by its pixels, an object on a tile by its position, and a row of a table by its ID.
"""
