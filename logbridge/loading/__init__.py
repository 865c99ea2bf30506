"""Turns files into runs.

`finding` sorts files into groups by their names, and `load` reads each group: one file through `file`, several through
`joining`. `continuation` finds the logs of a preempted job, and `identity` gives each run its id.
"""
