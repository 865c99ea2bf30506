"""Catches a mistyped `--pattern` before anything is written."""

from collections.abc import Iterable

from logbridge.loading.finding import FileGroup
from logbridge.model.errors import SettingsError
from logbridge.model.notices import Notice


class PatternCheck:
    """Each pattern must match a line in at least one of the groups that it applies to."""

    def __init__(self, groups: Iterable[FileGroup] = ()) -> None:
        self.unmatched = {pattern for group in groups for pattern in group.options.patterns}
        """Write nothing while this is not empty."""
        self._tried: set[str] = set()

    def add(self, group: FileGroup, matched: Iterable[str]) -> None:
        """Record that a group was read, and which of its patterns matched."""
        self._tried.update(group.options.patterns)
        self.unmatched.difference_update(matched)

    def finish(self) -> None:
        """Raise `SettingsError` for a pattern that was tried and never matched."""
        if mistyped := self.unmatched & self._tried:
            raise SettingsError(f"this pattern matches no line of any text log: {min(mistyped)}")


def matched_patterns(notices: Iterable[Notice]) -> list[str]:
    """Return the patterns that a reading's notices report as matched."""
    return sorted({notice.sample for notice in notices if notice.kind == "matched" and notice.sample})
