"""Reads a message as name-value pairs: `k=v`, `k v`, prose, and values before their names."""

import re

from logbridge.knowledge import vocabulary
from logbridge.knowledge.vocabulary import counter_word, has_word, is_result, is_score, split_in
from logbridge.readers.text.leads import lead_of
from logbridge.readers.text.notation import NUMBER, is_whole, plain, regex
from logbridge.readers.text.values import RATE, VALUE, Slot, slots_of
from logbridge.readers.text.wording import Wording, name_after, score_after, wording_before

_CLOSING = regex(
    r"(?i)\W*(?:(?:on|in|for|of) (?:the )?)?(?!validating|testing|evaluating)\w+(?: set| data\w*| split)?\W*$"
)
_RATES_AFTER_VALUES = regex(rf"(?:§ ?{RATE}\s+){{1,9}}§ ?{RATE}\b(?![ :=]*§)")  # `20 img/s 900 tok/s`
_NAMES_AFTER_VALUES = regex(r"(?:(?!№)§%? \w+ +){1,9}§%? (\w+)\W*$")  # `0.5 loss 0.9 acc`
_VERB = regex(r"\b(?:got|reached|achiev|scored|obtained)\w* $")


class Pairs:
    """The slots of one message, read from left to right."""

    def __init__(self, text: str) -> None:
        self.slots: list[Slot] = []
        self.split: str | None = None
        """A split that it names and no value has taken: after its last one, in the end."""
        self._opening = ""  # the words before the first measurement's name
        self._subject = ""  # the latest name that a bare number or `val` can be about
        self._is_heading = False  # the subject had no value of its own
        self._waiting = ""  # a name whose value is still to come
        self._has_measured = self._is_echo = self._is_after_best = False

        end = 0
        values = list(VALUE.finditer(text))
        for value, following in zip(values, [*values[1:], None], strict=False):
            wording = wording_before(text[end : value.start()], NUMBER.findall(value[0])[0])
            end = self._read(
                value, wording, text[value.end() : following.start() if following else None], not following
            )
        if closing := _CLOSING.match(text, end):
            self.split = self.split or split_in(closing[0])
        self.lead = lead_of(self._opening, text, [slot.name for slot in self.slots])
        """The words that tell the message from its like."""

    def _read(self, value: re.Match[str], wording: Wording, after: str, is_last: bool) -> int:
        """Adds the slots of one value, and returns where the next one's words start."""
        self._take_context(wording)
        name, unit, end = wording.name, value["unit"] or "", value.end()
        may_name_next = name and unit.startswith(" ") and not is_last and not after.strip()
        if may_name_next and not _RATES_AFTER_VALUES.match(value.string, value.start()):
            unit, end = "", value.start("unit")  # the next value's name: `loss 0.5 tok/s 300`
        opens_next = value["more"] and not is_last and after.strip().isidentifier()  # `[3/9] loss    0.5`
        follows_verb = _VERB.search(value.string, max(value.start() - 12, 0), value.start())
        is_decimal = value["percent"] or not is_whole(value["number"] or "0")
        chain = _NAMES_AFTER_VALUES.match(value.string, value.start())
        names_follow = bool(chain and is_score(plain(chain[1])))
        if (not name or (follows_verb and not is_score(plain(name)))) and not unit and not opens_next:
            later = (score_after(after) if is_decimal else "") or name_after(after, is_last or names_follow)
            end += after.find(later.split()[-1]) + len(later.split()[-1]) if later else 0
            name = later or name
        if follows_verb and (closing := _CLOSING.match(value.string, end)):  # this clause's split, not the line's
            self.split = split_in(closing[0]) or self.split
        if name or not unit:
            name = self._completed(name, value, wording)

        is_best = self._is_after_best and is_score(plain(name)) and not _is_schedule(name)
        is_current = has_word(f"{wording.context} {name}", ("current", "this", "now"))
        is_echo = ((self._is_echo or is_best) and not is_current) or has_word(name, vocabulary.ECHOES)
        for slot in slots_of(value, name, unit.strip()):
            self.slots.append(slot.in_context(self.split, not wording.firm, is_echo))
            self._has_measured |= bool(slot.name) and not counter_word(slot.name)
            self.split = None
        self._waiting = wording.subject or (self._waiting if counter_word(name) else "")
        if name == wording.name and is_result(plain(name)):
            self._subject, self._is_heading = name, False
        return end

    def _take_context(self, wording: Wording) -> None:
        context = plain(wording.context)
        self.split = split_in(context) or self.split
        if not self._has_measured:
            self._opening += f"{wording.context},"
            opens_with_best = not self.slots and wording.name.lower().startswith(("best ", "best_epoch"))
            self._is_echo |= opens_with_best or has_word(context, vocabulary.ECHOES)
        self._is_after_best |= has_word(context if wording.firm else f"{context} {wording.name}", ("best",))
        clause = next((part.strip() for part in reversed(wording.context.split(",")) if part.strip()), "")
        if is_result(plain(clause)) and len(clause.split()) <= 3:
            self._subject, self._is_heading = clause, True

    def _completed(self, name: str, value: re.Match[str], wording: Wording) -> str:
        """A name that leans on an earlier one: the `avg` of `loss 1 avg 2`, the `val` of `loss: train 1, val 2`."""
        is_decimal = not is_whole(value["number"] or "0")
        if not name:
            is_bracketed = "(" in value.string[max(value.start() - 2, 0) : value.start()]
            adjoins = not self.slots or not (wording.context.strip(" ,") or is_bracketed)
            return self._waiting or (self._continued() if is_decimal and adjoins else "")
        if name.lower() in vocabulary.SPLITS and is_decimal and self._is_heading:
            return f"{name.lower()}/{' '.join(word for word in self._subject.split() if not split_in(word))}"
        previous = re.sub(r"_[0-9]+$", "", self.slots[-1].name) if self.slots else ""  # a list's own name
        stem, _, last = previous.rpartition(" ")
        if not wording.firm and {name.lower(), last.lower()} <= vocabulary.SPLITS.keys() and is_score(plain(stem)):
            return f"{stem} {name}"  # `loss train 0.5 valid 0.6`
        if name.lower() in vocabulary.STATISTICS and previous and not counter_word(previous):
            return f"{stem if stem and last.lower() in vocabulary.STATISTICS else previous} {name}"
        is_part = self._is_heading and is_decimal and wording.firm and " " not in self._subject
        return f"{self._subject} {name}" if is_part and not _speaks_for_itself(plain(name)) else name

    def _continued(self) -> str:
        """What a bare number is about: the subject, unless another measurement has been named since."""
        previous = self.slots[-1] if self.slots else None
        if not previous or not self._subject or not previous.decimal or self._subject in previous.name:
            return self._subject
        return self._subject if self._is_heading or counter_word(previous.name) else previous.name


def _is_schedule(name: str) -> bool:
    return vocabulary.is_learning_rate(name) or has_word(name, ("epsilon",))


def _speaks_for_itself(name: str) -> bool:
    """Whether a name needs no heading, as the `recon` of `Loss: recon=0.5, kl=0.1` does."""
    is_other = vocabulary.is_resource(name) or vocabulary.is_setting(name) or has_word(name, vocabulary.ESTIMATES)
    return is_score(name) or is_other or bool(counter_word(name) or split_in(name))
