"""How a number is written, as parts for regular expressions."""

_DECIMAL = r"[-+]?(?:(?:{whole})(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"

UNGROUPED = _DECIMAL.format(whole=r"\d+")
"""`12`, `-0.5`, `.5` or `1e-4`."""
GROUPED = _DECIMAL.format(whole=r"\d{1,3}(?:,\d{3})+|\d+")
"""The same, and `1,200` too."""
NON_FINITE = r"[-+]?(?i:nan|inf(?:inity)?)"

_IN_TEXT = r"(?!\d|\.\d|[eE][-+]?\d)|" + NON_FINITE + r"\b"
NUMBER, UNGROUPED_NUMBER = GROUPED + _IN_TEXT, UNGROUPED + _IN_TEXT
"""Any number within a line, and never just the start of a longer one."""
