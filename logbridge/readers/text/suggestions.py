"""Writes the pattern to start from for a line that gave no curve."""

import re

from logbridge.knowledge.numerals import NUMBER, UNGROUPED_NUMBER
from logbridge.readers.text.patterns import TIMESTAMP

COUNTERS = {
    **dict.fromkeys(("step", "steps", "iter", "iters", "iteration", "it", "update", "updates", "batch"), "step"),
    **dict.fromkeys(("epoch", "epochs", "ep", "e"), "epoch"),
}
SPLITS = {"train": "train", "training": "train", "val": "val", "valid": "val", "test": "test", "eval": "eval"}
LONGEST = 400

# A clock, a path or a JSON text varies and is no measurement. The digit of a name such as `top1` stays as it is.
SLOT = re.compile(
    rf"(?P<skip>(?<!\d)(?:{TIMESTAMP})|(?<!\S)[^\s\d]*/[^\s\d/]+\d\S*|(?:(?<=\": \")|(?<=\":\"))[^\"]+(?=\"))"
    rf"|(?:(?<![\w.@])|(?<=[^\x00-\x7f])|(?<=\.\.)|(?<=\b[A-Za-z])(?=\d+\.\d))(?P<number>{NUMBER})"
    rf"|(?P<glued>\b(?i:{'|'.join(COUNTERS)})_?)(?P<count>\d+)\b"
)
WORD = re.compile(r"[^\W\d][\w@/.-]*\w|[^\W\d]")
ROW = re.compile(r"[^,;\t:=]*([,;\t])[^,;\t:=]*(?:\1[^,;\t:=]*)*")
ALONE = r"^\s*(?P<value>\S+)\s*$"  # `{value}` would take a number from any other line too


def suggest(sample: str) -> str:
    """A pattern that matches the line, with each number named after the words before it."""
    line = sample.strip()
    if re.fullmatch(UNGROUPED_NUMBER, line):
        return ALONE
    if (row := ROW.fullmatch(line[:LONGEST])) and (pattern := _for_cells(row[0].split(row[1]), row[1])):
        return pattern
    slots = [slot for slot in SLOT.finditer(line) if slot.end() <= LONGEST]
    if len(slots) > 1 and slots[0]["skip"] and slots[0].start() <= 1:  # the logger's own timestamp is read anyway
        return suggest(line[slots[0].end() :].lstrip(" ])|:-"))
    pattern, end = "", 0
    names: list[str] = []
    numbers = [slot for slot in slots if not slot["skip"]]
    for slot in slots:
        before = line[end : slot.start()] + (slot["glued"] or "")
        names.append("_" if slot["skip"] else _name(before, slot["number"] or slot["count"], names, len(numbers) == 1))
        pattern += f"{_literal(before)}{{{names[-1]}}}"
        end = slot.end()
    # The text after the last number may differ from line to line, so only a sign or unit next to it is kept.
    return pattern + _literal(re.split(r"[\s\d]", line[end:])[0][:20]) if slots else _literal(line[:LONGEST]) + "{_}"


def _for_cells(cells: list[str], delimiter: str) -> str | None:
    """For a table's row such as `7,120,0.5,red`, in which a comma never groups thousands and text differs by row."""
    is_number = [bool(re.fullmatch(UNGROUPED_NUMBER, cell.strip())) for cell in cells]
    has_pairs = any(re.search(r"\s[-+]?\.?\d|[][(){}]", cell.strip()) for cell in cells)
    if not any(is_number) or has_pairs or (len(cells) < 3 and not all(is_number)):
        return None
    names: list[str] = []
    for cell, numeric in zip(cells, is_number, strict=True):
        names.append(_name("", cell.strip(), names, sum(is_number) == 1) if numeric else "_")
    return delimiter.replace("\t", " ").join(f"{{{name}}}" for name in names)


def _literal(text: str) -> str:
    return re.sub(r"\s+", " ", text).replace("{", "{{").replace("}", "}}").replace("(?", "({_}")


def _name(before: str, number: str, taken: list[str], alone: bool) -> str:
    """A number that is `alone` on its line is never a counter, since the pattern would then give no curve."""
    words = [word.lower() for word in WORD.findall(before)][-2:]
    is_count = number.replace(",", "").isdigit()
    if is_count and before.strip() in ("/", "of") and taken[-1:] in (["step"], ["epoch"]):
        return "_"
    counter = COUNTERS.get(words[-1].rpartition("_")[2] or words[-1][:-1]) if words else None
    if counter and alone:
        return "value"
    if counter and counter not in taken and (is_count or counter == "epoch"):
        return counter
    if is_count and not alone and set(taken) <= {"_"}:
        return "step"
    name = words[-1] if words else f"value{len(taken) + 1 - sum(name in ('_', 'step', 'epoch') for name in taken)}"
    if len(words) == 2 and words[0] in SPLITS:
        name = f"{SPLITS[words[0]]}/{name}"
    reserved = {*taken, "time", "step", "epoch"}
    return next(free for n in range(1, len(reserved) + 2) if (free := name + f"_{n}" * (n > 1)) not in reserved)
