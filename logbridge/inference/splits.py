"""Which split each measurement belongs to, as its own line states it."""

from dataclasses import replace

from logbridge.inference.printed_names import parse_name
from logbridge.model import vocabulary
from logbridge.model.observations import Field, Records


def with_splits(records: Records) -> Records:
    """Sets `split` on every field, and on the rows as a whole if they open with one."""
    line = _Line(records.split, is_printed=bool(records.sample))
    lengths = _lengths_of_splits(records.fields)
    fields = [field if field in lengths else replace(field, split=line.split_of(field)) for field in records.fields]
    return replace(records, fields=fields, split=line.opening)


def _lengths_of_splits(fields: list[Field]) -> list[Field]:
    """Neighbours such as `train steps: 90, val steps: 10`, which speak for no value."""
    counts = [field for field in fields if vocabulary.counter_word(field.name) and parse_name(field.name)[0]]
    if len({parse_name(count.name)[0] for count in counts}) < 2:
        return []
    return counts if fields.index(counts[-1]) - fields.index(counts[0]) < len(counts) else []


class _Line:
    """Reads a row from left to right, the way that a split word carries."""

    def __init__(self, split: str | None, is_printed: bool) -> None:
        self.opening = self._carried = split
        self._is_printed = is_printed  # a table's columns each speak for themselves
        self._last_named: str | None = None
        self._last: str | None = None
        self._has_measured = self._has_training = False
        self._seen: set[tuple[str | None, str]] = set()

    def split_of(self, field: Field) -> str | None:
        if field.verbatim:
            return vocabulary.SPLITS.get(field.name.partition("/")[0])
        named, base = parse_name(field.name)
        is_counter = not field.name or field.total is not None or vocabulary.counter_word(field.name) is not None
        # `Val Loss` speaks for what follows, and so does `train_step`; `val_loss` does not.
        is_word = " " in field.name.strip() or not base or not field.name.isascii()
        carries = self._is_printed and (is_word or (is_counter and not self._has_measured))
        self._carried = (named if carries else None) or field.split or self._carried
        if not self._has_measured:
            self.opening = self._carried
        split = self._last if field.average else named or self._inherited(field, base)

        self._last, self._last_named = split, named or self._last_named
        self._has_measured |= not is_counter and bool(base or field.values[0] % 1)
        self._has_training |= split == "train"
        self._seen.add((split, base))
        return split

    def _inherited(self, field: Field, base: str) -> str | None:
        # The time that closes a line of training and validation results belongs to neither.
        is_shared = vocabulary.is_resource(field.name) and self._carried != self.opening
        split = None if is_shared or vocabulary.is_learning_rate(field.name) else self._carried
        if not split and self._has_training and vocabulary.is_result(field.name):
            split = self._last_named  # train_loss, valid_loss, accuracy
        if (split, base) in self._seen:  # train_loss, acc, val_loss, acc
            return None if (self._last_named, base) in self._seen else self._last_named
        return split
