"""Short texts that a line must hold for a rule's pattern to be worth trying. They are far quicker to look for."""

from collections import defaultdict
from collections.abc import Iterable


class Cues:
    """Given each rule's cues in lower case. One of them is enough."""

    def __init__(self, rules: Iterable[Iterable[str]]) -> None:
        self._rules: defaultdict[str, list[int]] = defaultdict(list)
        for number, cues in enumerate(rules):
            for cue in cues:
                self._rules[cue].append(number)
        self._by_word = [(max(cue.split(), key=len), rules) for cue, rules in self._rules.items() if cue.strip()]

    def rules_for(self, text: str) -> list[int]:
        """The numbers of the rules that a text holds a cue of, in order."""
        lower = text.lower()
        return sorted({number for cue in self._rules if cue in lower for number in self._rules[cue]})

    def rules_near(self, word: str) -> set[int]:
        """The rules that a text with this word in it may hold a cue of. A bare space does not count as one."""
        lower = word.lower()
        return {number for longest, rules in self._by_word if longest in lower for number in rules}
