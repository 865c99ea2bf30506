"""Recognises the frameworks that printed a log, and applies their profiles to its lines, fields and settings."""

import re
from dataclasses import dataclass, replace
from functools import partial

from logbridge.knowledge.profiles import FieldRule, Profile, profiles
from logbridge.model.observations import Records
from logbridge.readers.text.cues import Cues
from logbridge.readers.text.notation import index, regex
from logbridge.readers.text.rewrites import substitute
from logbridge.readers.text.stamps import Stamp


@dataclass(frozen=True)
class Message:
    """A line's text after the profiles' rules. It is empty if one of them skips the line."""

    text: str
    section: str | None = None
    stamp: Stamp | None = None


class Frameworks:
    """The profiles that one log has identified so far."""

    def __init__(self) -> None:
        self.identified: list[Profile] = []
        self._rules = [(profile, rule) for profile in profiles() for rule in profile.rules]
        self._cues = Cues(rule.needs for _, rule in self._rules)

    def read(self, text: str) -> Message:
        """Applies the rules in order. Their `needs` are looked for in the line as it was printed."""
        message = Message(text)
        for number in self._cues.rules_for(text):
            profile, rule = self._rules[number]
            is_known = profile in self.identified
            if not (is_known or rule.identifies) or not (match := regex(rule.pattern).search(message.text)):
                continue
            self.identified += [] if is_known else [profile]
            groups = match.groupdict()
            if groups.get("unix"):
                message = replace(message, stamp=Stamp({"unix": index(groups["unix"])}, {"utc": "Z"}))
            if rule.skip or "section" in groups:
                return replace(message, text="", section=groups.get("section"))
            if rule.rewrite is not None:
                message = replace(message, text=substitute(rule.pattern, rule.rewrite, message.text))
        return message

    def patterns(self, word: str) -> list[str]:
        """Those that are worth trying on a line with this word."""
        return [self._rules[number][1].pattern for number in self._cues.rules_near(word)]

    def label(self, kinds: list[Records]) -> None:
        """Gives fields the roles and splits that the profiles declare."""
        for rule in (rule for profile in self.identified for rule in profile.fields):
            for records in kinds:
                _label(records, rule)

    def settings_in(self, lines: list[str]) -> list[str]:
        for rule in (rule for profile in self.identified for rule in profile.settings):
            lines = list(map(partial(re.compile(rule.pattern).sub, rule.rewrite), lines))
        return lines


def _label(records: Records, rule: FieldRule) -> None:
    if not rule.beside or any(re.fullmatch(rule.beside, field.name) for field in records.fields):
        for field in records.fields:
            if re.fullmatch(rule.pattern, field.name):
                field.role, field.split = rule.role or field.role, rule.split or field.split
