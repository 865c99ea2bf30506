"""Turns files into runs.

`finding` sorts files into groups by their names, and `load` reads each group: one file through `file`, several through
`joining`, by the tables in `rules`. `trainings` marks what is no training. Between groups, `continuation` finds the
logs of a preempted job, and `twins` the second records of a training. `identity` gives each run its id.
"""
