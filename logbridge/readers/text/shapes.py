"""Works out, once for all the lines of a template, what its numbers are."""

from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise

from logbridge.knowledge.vocabulary import counter_word, split_in
from logbridge.model.observations import MarkKind
from logbridge.readers.text.bars import Bar, find_bar, without_fill
from logbridge.readers.text.frameworks import Frameworks
from logbridge.readers.text.marks import HEADING, banner_of, is_heading, mark_of
from logbridge.readers.text.notation import NUMBER, into_name, regex
from logbridge.readers.text.pairs import Pairs
from logbridge.readers.text.prefixes import Prefix, split_template, strip_prefix
from logbridge.readers.text.remembering import remembered
from logbridge.readers.text.rewrites import rewrite
from logbridge.readers.text.tables import TableLine, is_header, names_columns, row_of
from logbridge.readers.text.values import Slot, counted
from logbridge.readers.text.wording import mark_name_digits

_LONGEST_HEADING = 80
_DECORATION = " =-*#~_+<>|.:!─━═│"
# Lines that hold numbers and are never measurements.
_NOISE = regex(
    r"\wWarning\b|^\W*(?:[Ww]arning|WARNING)\b|^ *File \"|^ *\([\w§]+\): \w|\bHTTP/§"
    r"|^ *(?:Loading |Downloading|Fetching |findfont: |Map\b|python\S* )|Namespace\(|^\S*\$ |^ *--\w.* \\$"
    r"|\.(?:weight|bias).*torch\.Size\(|\[\[§, *§.*\.\.\.|(?<![§:])(?:№:(?:№|True|False) ){8}"  # dumps
)
# `pprint` wraps a long string anywhere, so a name and its value can be on different lines: ` "0.5, 'acc': "`.
_WRAPPED_STRING = regex(r"""^(?:\((["'])(?:(?!\1).)* \1| (["'])(?:(?!\2).)*(?: \2|\2\)))$""")
_PART_OF_TENSOR = regex(
    r"\[\[ *§|§\]\]|^[^\w\[\]]*\][\s,]*$|^\s*\[[^\w\]]*$|^\s*\[(?:[№, ]{7,}|[^\w\]/]{100,})\][\s,]*$"
)
_GLUED_WARNING = (
    r"(?:[A-Z]:\\|[^\W\d]|[/.<])[\w§./\\<>@+~-]{0,300}(?:\.py|>):№: \w*Warning: .*"
    r"|(?<=§)[%|, ]*(?:WARNING|\w*Warning): ?(?! ?§).*"
)
_COUNTED_OPENING = regex(r" *([^§]{1,20}№(?:[^§]{1,20}№){0,3}[^§]{3,30})(?!№)§")
_NAMED_LIST = regex(r"'([^']+)': \[((?:§, ){2,}§)\]")
_BOXED_PAIR = regex(r"^ *\|([^|§]+)\| *(§%?) *\| *$")


@dataclass(frozen=True)
class Statement:
    """What a line says, or a bar, or the text printed onto a bar's end."""

    slots: tuple[Slot, ...] = ()
    split: str | None = None
    bar: bool = False
    row: TableLine | None = None
    """For a line of bare values, which `slots` then follow."""
    label: str = ""
    """A row's label, or the words that open a line."""


@dataclass(frozen=True)
class Part:
    prefix: Prefix
    statement: Statement = field(default_factory=Statement)


@dataclass(frozen=True)
class Shape:
    parts: tuple[Part, ...] = ()
    """Any after the first is text that was printed onto a bar, or onto the end of a line."""
    mark: MarkKind | None = None
    header: str | None = None
    section: str | None = None
    heading: str | None = None
    """The words of a short line that has no values."""


def shape_of(template: bytes, frameworks: Frameworks) -> Shape:
    prefix, text, _ = split_template(template)
    bar = find_bar(text)
    if not bar:
        return _read_message(prefix, text, frameworks)
    while later := find_bar(bar.glued):  # redraws that lost their carriage returns
        bar = later
    shape = _read_bar(prefix, bar, frameworks)
    if not bar.glued.strip():
        return shape
    glued = _read_message(*strip_prefix(bar.glued), frameworks)
    return replace(glued, parts=shape.parts + glued.parts)


def _read_message(prefix: Prefix, text: str, frameworks: Frameworks) -> Shape:
    if "Warning: " in text or "WARNING:" in text:
        text = regex(_GLUED_WARNING).sub("", text)
    known = frameworks.read(text)
    mark = mark_of(text) or (mark_of(known.text) if known.text != text else None)
    prefix = replace(prefix, stamp=known.stamp) if known.stamp and not prefix.stamp else prefix
    shape = _read_words_and_values(prefix, known.text, mark)
    heading = " ".join((known.text or text).split()).strip(_DECORATION)
    is_short = len(heading) <= _LONGEST_HEADING and any(map(str.isalpha, heading))
    has_values = shape.parts[0].statement.slots or (not known.text and not known.section)
    return Shape(
        shape.parts,
        shape.mark,
        shape.header,
        known.section,
        into_name(heading) if is_short and not has_values else None,
    )


def _read_words_and_values(prefix: Prefix, text: str, mark: MarkKind | None) -> Shape:
    if mark in ("error", "cancelled"):
        return Shape((Part(prefix),), mark)
    if not text or _NOISE.search(text, 0, 300) or _WRAPPED_STRING.match(text):
        return Shape((Part(prefix),), mark if mark == "resume" and "Loading" in text else None)
    message = _plain_pairs(without_fill(text))
    message = into_name(message) if names_columns(message) else message
    if not NUMBER.search(message):
        banner = Statement(split=banner_of(message), label=HEADING * is_heading(message))
        return Shape((Part(prefix, banner),), mark, message if is_header(message) else None)
    statements = map(_read_values, _unglued(_BOXED_PAIR.sub(r"\1: \2", message)))
    return Shape(
        tuple(Part(prefix, replace(one, split=prefix.split) if prefix.split else one) for one in statements), mark
    )


def _history(message: str) -> list[str]:
    """A printed `{'loss': [0.9, 0.8, 0.7], 'acc': [...]}` is a line for each epoch."""
    lists = {name: NUMBER.findall(items) for name, items in _NAMED_LIST.findall(message)} if "loss'" in message else {}
    if len(lists) < 2 or len(set(map(len, lists.values()))) > 1 or not _NAMED_LIST.sub("", message).endswith("}"):
        return []
    return [", ".join(map("{}: {}".format, lists, row)) for row in zip(*lists.values(), strict=True)]


def _unglued(message: str) -> list[str]:
    """Prints that lack their line ends: `epoch 1 loss 0.9epoch 2 loss 0.8`."""
    if history := _history(message):
        return history
    opening = _COUNTED_OPENING.match(message)
    if not opening or not any(map(str.isalpha, opening[1])):
        return [message]
    before, *prints = NUMBER.sub("§", message).split(start := NUMBER.sub("§", opening[1]))
    starts = accumulate((len(start) + len(text) for text in prints), initial=len(before))
    return [message[begin:end] for begin, end in pairwise(starts)]


@remembered
def _plain_pairs(text: str) -> str:
    return mark_name_digits(rewrite(text))


@remembered
def _read_values(message: str) -> Statement:
    if _PART_OF_TENSOR.search(message):
        return Statement()
    if row := row_of(message):
        return Statement(tuple(filter(None, row.cells)), row=replace(row, label=""), label=row.label)
    pairs = Pairs(message)
    # A split named after the values, as in `loss 0.5 on the test set`, is theirs unless the line has another.
    is_stated = any(slot.split or split_in(slot.name) for slot in pairs.slots)
    return Statement(tuple(pairs.slots), None if is_stated else pairs.split, label=pairs.lead)


def _read_bar(prefix: Prefix, bar: Bar, frameworks: Frameworks) -> Shape:
    before = frameworks.read(bar.before).text
    if (bar.before and not before) or _NOISE.search(before):
        return Shape((Part(prefix),))
    before = _plain_pairs(before).strip()
    name, header = "", None
    if NUMBER.search(before):
        described = _read_values(before)
    else:
        described = Statement(split=split_in(before), label=before[:40])
        name = before if counter_word(before) else ""
        header = before if len(before.split()) > 3 and is_header(before) else None
    count = [counted(name, bar.count, bar.total)] if bar.count else []
    slots = (*described.slots, *count, *Pairs(_plain_pairs(bar.after)).slots)
    return Shape((Part(prefix, replace(described, slots=slots, bar=True)),), header=header)
