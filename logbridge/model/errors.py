"""The one exception family. Every message is complete enough to show to a user as it is."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `--help` imports this module
    from logbridge.model.notices import Notice
    from logbridge.model.plan import Plan


class LogbridgeError(Exception):
    """Base of every error that logbridge raises on purpose."""


class SettingsError(LogbridgeError):
    """An option, pattern or recipe is wrong."""


class SourceError(LogbridgeError):
    """A source cannot be read."""


class NoCurvesError(SourceError):
    """A source was read, and holds no training run. `notices` has the lines that were not read.

    `sample` is the line that is likeliest to hold curves, and `pattern` would read it. `reason` is the message alone.
    """

    def __init__(self, message: str, notices: Iterable[Notice] = (), plans: dict[str, Plan] | None = None) -> None:
        super().__init__(message)
        self.reason = message
        self.notices = list(notices)
        self.sample: str | None = None
        self.pattern: str | None = None
        self.plans = plans or {}

    def __str__(self) -> str:
        hint = f"; to read lines like {self.sample!r}, start from the pattern {self.pattern!r}"
        return self.reason + (hint if self.pattern else "")


class LimitError(SourceError):
    """A source is past one of the limits in `logbridge.model.limits`."""


class DestinationError(LogbridgeError):
    """A destination cannot be reached or written."""


class CredentialsError(DestinationError):
    """A destination refused the credentials, so trying further runs is pointless."""
