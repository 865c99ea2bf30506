"""Makes a template of a reader's records, with the split of each column as its own line states it."""

from dataclasses import replace

from logbridge.inference.columns import Column, Template
from logbridge.inference.printed_names import parse_name
from logbridge.knowledge import vocabulary
from logbridge.model.observations import Field, Records


def template_of(records: Records) -> Template:
    line = _Line(records.split, is_printed=bool(records.sample))
    # Neighbours such as `train steps: 90, val steps: 10` speak for no value.
    counts = {at: parse_name(one.name)[0] for at, one in enumerate(records.fields) if vocabulary.counter_word(one.name)}
    lengths = [at for at, split in counts.items() if split and {counts.get(at - 1), counts.get(at + 1)} - {None, split}]
    fields = [one if at in lengths else replace(one, split=line.split_of(one)) for at, one in enumerate(records.fields)]
    columns: list[Field] = [Column(**vars(one), slot=at) for at, one in enumerate(fields)]
    return Template(replace(records, fields=columns, split=line.opening))


class _Line:
    """Reads a row from left to right, the way that a split word carries."""

    def __init__(self, split: str | None, is_printed: bool) -> None:
        self.opening = self._carried = split
        self._is_printed = is_printed  # a table's columns each speak for themselves
        self._last_named: str | None = None
        self._last: str | None = None
        self._has_measured, self._has_training, self._all_marked = False, False, is_printed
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
        self._all_marked &= bool(split) or not vocabulary.is_result(field.name)
        self._seen.add((split, base))
        return split

    def _inherited(self, field: Field, base: str) -> str | None:
        # The time that closes a line of training and validation results belongs to neither.
        is_shared = vocabulary.is_resource(field.name) and self._carried != self.opening
        split = None if is_shared or vocabulary.is_learning_rate(field.name) else self._carried
        follows_split = self._has_training or (self._all_marked and "loss" not in base.lower())
        if not split and follows_split and vocabulary.is_result(field.name):
            split = self._last_named  # `train_loss, valid_loss, accuracy`, or a line that is just `val_loss, acc`
        if (split, base) in self._seen:  # train_loss, acc, val_loss, acc
            return None if (self._last_named, base) in self._seen else self._last_named
        return split
