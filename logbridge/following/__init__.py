"""Keeps destinations up to date with logs that are still being written.

`tail` copies each file's new bytes, `pieces` feeds them to the file's reader, and `log` works out which points are new.
`feed` appends those to a destination. Whatever else changes is left to an ordinary import, which `watch` schedules.
"""
