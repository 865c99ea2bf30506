"""Finds the runs in a tree of folders, and schedules the work on them."""
