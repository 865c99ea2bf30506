"""Blanks out generated text that stands on lines of its own, with no label such as `Sample:` to give it away.

A program has only so many messages. Once a log has printed more different sentences than that, a new one is data,
unless it tells of an event or a phase, could head a table, or is known to a framework's profile.
"""

import re
from collections.abc import Callable
from itertools import filterfalse

from logbridge.knowledge.vocabulary import counter_word, is_result, is_score, split_in
from logbridge.readers.text.changing import BLANK
from logbridge.readers.text.frameworks import Frameworks
from logbridge.readers.text.marks import banner_of, mark_patterns
from logbridge.readers.text.notation import regex
from logbridge.readers.text.prefixes import split_template

_MOST_MESSAGES = 2000
_FEWEST_WORDS = 4
_MOST_WORDS = 100_000  # remembered at once
# Words with no number or setting among them, after what may be a logger's prefix.
_SENTENCE = re.compile(
    rb"(|.*[\x01\x02\x04:=|\]][^\s\x01\x02\x04:=|\]]* +(?:(?:[A-Z]{2,}|-) +)*)([^\x01\x02\x04:=|\]]+)"
)
_NON_FINITE = re.compile(r"(?i)\b(?:nan|inf(?:inity)?)\b")
_Check = Callable[[str], object]


class Prose:
    def __init__(self, frameworks: Frameworks) -> None:
        self._frameworks = frameworks
        self._messages: set[int] = set()
        self._plain_words: set[bytes] = set()
        self._cue_words: dict[bytes, list[_Check]] = {}

    def blanked(self, template: bytes) -> bytes:
        if not (sentence := _SENTENCE.fullmatch(template)):
            return template
        prefix, text = sentence.groups()
        words = text.split()
        if len(words) < _FEWEST_WORDS or (prefix and split_template(prefix + BLANK)[1].strip() != BLANK.decode()):
            return template
        if len(self._messages) < _MOST_MESSAGES:
            self._messages.add(hash(template))
        if hash(template) in self._messages:
            return template
        for word in filterfalse(self._plain_words.__contains__, words):
            for check in self._checks_for(word):
                if check(text.decode(errors="replace")):
                    return template
        return prefix + BLANK

    def _checks_for(self, printed: bytes) -> list[_Check]:
        """The ways in which a word could make its sentence matter. Most words have none."""
        if printed in self._cue_words:
            return self._cue_words[printed]
        if len(self._plain_words) + len(self._cue_words) >= _MOST_WORDS:
            self._plain_words, self._cue_words = set(), {}
        word = printed.decode(errors="replace")
        checks: list[_Check] = [regex(one).search for one in {*mark_patterns(word), *self._frameworks.patterns(word)}]
        checks += [banner_of] if split_in(word) else []
        checks += [_names_results] if is_result(word) else []
        if checks:
            self._cue_words[printed] = checks
        else:
            self._plain_words.add(printed)
        return checks


def _names_results(text: str) -> bool:
    """As `epoch train loss accuracy` and `the loss is nan` do, and `the loss of the king` does not."""
    named = [word for word in text.split() if is_score(word) or counter_word(word)]
    return len(named) > 1 or _NON_FINITE.search(text) is not None
