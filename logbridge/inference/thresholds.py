"""Every tunable number of inference. A line takes two positions, so that text printed onto a bar has its own."""

MOST = 0.8
"""The share of rows from which something is the rule."""
FEW = 0.2
"""The share of rows up to which something is an exception."""
RECURS = 3
"""How often a line must come to show a pattern."""
NEXT_LINE = 4
"""Positions within which one line follows straight on another."""
NEARBY = 12
"""Positions within which a line belongs to a heading. A relaunch prints more than this before it trains."""
BLOCK = 24
"""Positions within which lines are one block of output."""
SAMPLED = 1000
"""How many of a column's values show how it behaves."""
COMPARED = 50
"""How many things are compared pair by pair, and how many values a label can have."""
LARGEST_STEP = 2**46
