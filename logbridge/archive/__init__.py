"""Works through all the runs in a tree of folders, in parallel, and remembers what reading them showed."""
