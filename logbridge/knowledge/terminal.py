"""The escape sequences that programs print for a terminal."""

import re

ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([A-Z])")
"""A colour or a cursor movement, a window title or a link, or a switch of character set."""
