"""From files to runs: which files are one run, which continues which, and merging them."""
