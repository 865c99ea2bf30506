"""Rewrites the ways in which any script may spell a value into plain `name: value` pairs."""

import re
from collections.abc import Callable

from logbridge.readers.text.cues import Cues
from logbridge.readers.text.notation import into_name, regex
from logbridge.readers.text.spellings import SPELLINGS

_PUNCTUATION = str.maketrans("：，；（）【】＝％｜│┃║。、\xa0−", ":,;()[]=%||||;, -")
_INTO_NAME = re.compile("«(.*?)»")
_CUES = Cues(rule.needs.split() for rule in SPELLINGS)


def rewrite(text: str) -> str:
    text = text if text.isascii() else text.translate(_PUNCTUATION)
    waiting = _CUES.rules_for(text)
    while waiting:
        number = waiting.pop(0)
        if (changed := substitute(SPELLINGS[number].pattern, SPELLINGS[number].replacement, text)) != text:
            text, waiting = changed, [later for later in _CUES.rules_for(changed) if later > number]
    return text


def substitute(pattern: str, replacement: str | Callable[[re.Match[str]], str], text: str) -> str:
    """Numbers that the replacement puts between « and » become part of a name."""
    text, count = regex(pattern).subn(replacement, text)
    return _INTO_NAME.sub(lambda part: into_name(part[1]), text) if count and "«" in text else text
