"""Blanks out generated text that stands on lines of its own, with no label such as `Sample:` to give it away.

A program has only so many messages. Once a log has printed more different sentences than that, a new one is data,
unless it tells of an event or a phase, names a result, or is known to a framework's profile.
"""

import re
from collections.abc import Callable
from functools import lru_cache

from logbridge.knowledge.vocabulary import is_result, split_in
from logbridge.readers.text.changing import BLANK
from logbridge.readers.text.frameworks import Frameworks
from logbridge.readers.text.marks import MARK_CUES, banner_of, mark_of
from logbridge.readers.text.prefixes import split_template

_MOST_MESSAGES = 2000
_FEWEST_WORDS = 4
# Words with no number or setting among them, after what may be a logger's prefix.
_SENTENCE = re.compile(rb"(|.*[\x01\x02\x04:=|\]]\S* +(?:(?:[A-Z]{2,}|-) +)*)([^\x01\x02\x04:=|\]]+)")
_Check = Callable[[str], object]


class Prose:
    def __init__(self, frameworks: Frameworks) -> None:
        self._frameworks = frameworks
        self._messages: set[int] = set()
        self._checks_for = lru_cache(maxsize=65536)(self._checks)

    def blanked(self, template: bytes) -> bytes:
        if not (sentence := _SENTENCE.fullmatch(template)):
            return template
        words, blanked = sentence[2].split(), sentence[1] + BLANK
        if len(words) < _FEWEST_WORDS or split_template(blanked)[1].strip() != BLANK.decode():
            return template
        if len(self._messages) < _MOST_MESSAGES:
            self._messages.add(hash(template))
        if hash(template) in self._messages:
            return template
        checks, text = set[_Check]().union(*map(self._checks_for, words)), sentence[2].decode(errors="replace")
        return template if checks and any(check(text) for check in checks) else blanked

    def _checks(self, printed: bytes) -> list[_Check]:
        """The ways in which a word could make its sentence matter. Most words have none."""
        word = printed.decode(errors="replace")
        cued: dict[_Check, object] = {
            mark_of: MARK_CUES.may_span(word),
            banner_of: split_in(word),
            _always: is_result(word),
            self._frameworks.has_rule_for: self._frameworks.cues.may_span(word),
        }
        return [check for check, is_cued in cued.items() if is_cued]


def _always(_: str) -> bool:
    return True
