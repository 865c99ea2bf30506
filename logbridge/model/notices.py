"""Typed warnings: whatever a conversion dropped, renamed, rounded or guessed."""

from dataclasses import dataclass
from typing import Literal

NoticeKind = Literal["dropped", "renamed", "rounded", "guessed", "masked", "unread", "damaged", "matched", "info"]


@dataclass(frozen=True)
class Notice:
    """One line of the report.

    In `sample`, an `unread` notice shows a recurring line that gave no curve, and a `matched` one the user's pattern.
    """

    kind: NoticeKind
    message: str
    line: int | None = None
    count: int = 1
    sample: str | None = None
    code: str = ""
    """Names the case, and stays when the message is reworded: `docs/notices.md` lists them. Defaults to the kind."""

    def __post_init__(self) -> None:
        if not self.code:
            object.__setattr__(self, "code", self.kind)
