"""Hides the credentials in text, in settings and in a run."""

from dataclasses import replace
from typing import Any

from logbridge.model.notices import Notice
from logbridge.model.run import Run
from logbridge.transform.credentials import find_secrets, is_secret

MASK = "***"


class Masker:
    """Masks text and values, and counts what it hid."""

    def __init__(self) -> None:
        self.count = 0

    def text(self, text: str) -> str:
        pieces, copied = [], 0
        for start, end in sorted(find_secrets(text)):
            if start >= copied and text[start:end] != MASK:
                pieces += [text[copied:start], MASK]
                self.count += 1
                copied = end
            elif start < copied:
                copied = max(copied, end)
        return "".join([*pieces, text[copied:]])

    def value(self, value: Any, name: str = "") -> Any:
        if isinstance(value, dict):
            return {self.text(key): self.value(item, key) for key, item in value.items()}
        if isinstance(value, list):
            flags = [one if isinstance(one, str) and one.startswith("--") else name for one in [name, *value]]
            return [self.value(item, flag.lstrip("-")) for flag, item in zip(flags, value, strict=False)]
        if name and is_secret(name, value):
            self.count += 1
            return MASK
        return self.text(value) if isinstance(value, str) else value

    def notices(self, where: str) -> list[Notice]:
        message = f"credentials in {where}; convert --keep-secrets keeps them"
        return [Notice("masked", message, count=self.count, code="masked-credentials")] if self.count else []


def mask_text(text: str) -> str:
    """The text with each credential in it replaced."""
    return Masker().text(text)


def mask_notices(notices: list[Notice]) -> list[Notice]:
    return [
        replace(one, message=mask_text(one.message), sample=one.sample and mask_text(one.sample)) for one in notices
    ]


def mask_run(run: Run) -> Run:
    """A copy without the credentials in its name, group, source, params, tags, notes and notices."""
    masker = Masker()
    masked = replace(
        run,
        name=mask_text(run.name),
        group=run.group and mask_text(run.group),
        source=masker.value(run.source),
        params=masker.value(run.params),
        tags=masker.value(run.tags),
        notes=[replace(note, text=masker.text(note.text)) for note in run.notes],
    )
    masked.notices = mask_notices(run.notices) + masker.notices("the params, tags, notes or source address")
    return masked
