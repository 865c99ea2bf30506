"""Short texts that a line must hold for a pattern to be worth trying. They are far quicker to look for."""

from collections.abc import Iterable


class Cues:
    def __init__(self, cues: Iterable[str]) -> None:
        self._cues = set(cues)
        self._words = {max(cue.split(), key=len) for cue in self._cues if cue.strip()}

    def found_in(self, text: str) -> set[str]:
        """Those that a text holds, in any case."""
        lower = text.lower()
        return {cue for cue in self._cues if cue in lower}

    def may_span(self, word: str) -> bool:
        """Whether a word could be one that makes a line hold a cue, other than a bare space."""
        return any(map(word.lower().__contains__, self._words))
