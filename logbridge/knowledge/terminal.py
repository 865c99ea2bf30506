"""The escape sequences that programs print for a terminal."""

import re

ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([A-Z])")
"""A colour or a cursor movement, a window title or a link, or a switch of character set."""
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def without_controls(text: str) -> str:
    """Escape sequences go whole. Any other control character, or one that reverses the text, shows as a mark."""
    return _CONTROL.sub("\ufffd", ESCAPE.sub("", text))
