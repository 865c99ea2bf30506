"""The thresholds that the passes share. A line takes two positions, so that text printed onto a bar has its own."""

MOST = 0.8  # the share of rows from which something is the rule
FEW = 0.2  # the share of rows up to which something is an exception
RECURS = 3  # how often a line must come to show a pattern
NEXT_LINE = 4  # positions within which one line follows straight on another
NEARBY = 12  # positions within which a line belongs to a heading; a relaunch prints more before it trains
BLOCK = 24  # positions within which lines are one block of output
SAMPLED = 1000  # how many of a column's values show how it behaves
COMPARED = 50  # how many things are compared pair by pair, and how many values a label can have
SHORTEST_PAUSE = 60  # seconds without a training row that may be a job's end
LARGEST_STEP = 2**46
