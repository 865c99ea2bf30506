"""Settings as scripts print them: `Namespace(...)`, dicts, dataclass reprs, flags, YAML and `name: value` lines.

Lines that differ only in their digits have their names and values in the same places, which are looked for once.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

from logbridge.knowledge.regexes import lazy
from logbridge.model.observations import Param
from logbridge.readers.text.literals import KEY, QUOTED, literal, literal_at
from logbridge.readers.text.remembering import remembered

_MOST_WORDS = 5  # more after a colon are a sentence
_LONGEST_NAME = 500
_CONTAINER = lazy(rf"""\b(?:[A-Z]\w*|dict)\((?={KEY}=)|\{{(?= *['"]?{KEY}['"]? *[:=])""")
# `optim = dict(` opens one group of settings, and `config = dict(` all of them.
_GROUP = lazy(rf"(?!(?i:cfg|conf|config|setup|settings|\w*args|\w*params|opts?|options)\b)({KEY}) ?= ?dict\(")
_REST_OF_CALL = lazy(rf", {KEY}=")  # after a value that was printed over several lines
_COMMAND = lazy(r"python|\.py\b|torchrun|deepspeed|accelerate")
_FLAG = lazy(rf"(?<!\S)--({KEY})(?:[= ](?!--)({QUOTED}|\S+))?")
# One that is never closed is given up where the next begins, not at the end of the line.
_BRACKETED = r"\[(?:(?!= ?\[)[^\]])*\]|\((?:(?!= ?\()[^)])*\)"
_THOUSANDS = r"\d{1,3}(?:,\d{3})+(?![\w.])"
_ASSIGNMENT = lazy(
    rf"(?<![^\s,;(|\[])({KEY}) ?=(?!=) ?({QUOTED}|{_BRACKETED}|{_THOUSANDS}|[^\s,;|()\[\]]+(?![^\s,;|)\]])|[^\s,;|]+)"
)
_SETTING = lazy(
    rf"""(?P<indent>[\s|*•=>#ℹ-]*)['"]?(?P<key>{KEY}(?: {KEY}){{0,4}}(?: ?\(\w+\))?)['"]?"""
    r"\s*(?::: |:= |=> |[:=|](?!//|[:=\\]))\s*(?P<value>.*)"  # not https://, C:\, aten::add or numpy==2.0
)
_NEXT_SETTING = lazy(rf"(?:[,;|]{{1,8}}\s| => |\t|  )(?={KEY}(?: \w+){{0,2}}%? ?: )")
_SPACED_PAIRS = lazy(rf"(?:{KEY}: ?[^\s:]*[^\s:,;|] ){{2,}}{KEY}: ?[^\s:]+")  # `net:mlp lr:0.1 seed:3`
_ASIDE = lazy(r"[^:=(]*\((\w[\w ]*: [^()]*)\)")
_LIST_ITEM = lazy(r" *- ([^\s:]+)")
_DOTS = lazy(r" \.{3,} ")
_TAG = lazy(r"^\s*(?:\[[\w ]+\] |\(\d+\): (?=\w+ = ))")
_COMMENT = lazy(r"\s(?:#|\[default:|\.{3}).*")
_NOT_SETTINGS = lazy(
    r"""\s*(?:\([\w-]+\): |File "|wandb: |\w*(?:Error|Warning|Exception)\b|WARNING|NOTE\b|nohup: |[A-Z]:\\(?!.* --)"""
    r"""|(?:INFO|DEBUG):[\w.]*:$|pciBusID|coreClock|totalMemory|Adding visible gpu|findfont: """
    r"|[^|]{0,80}\d%\||.{0,20}Traceback \(most"
    r"|(?:DONE|Done) \(t=|HTTP Request|Please |Requirement already|- Build settings|.{0,40}\dit \[|.{0,200} -gencode"
    r"|(?:\w+[=:] ?)?(?:Conv\w*|Linear|\w*Norm(?:\dd)?|Dropout|Embeddings?|\w+Pool\dd|\w*ReLU|LSTM|GRU)\()"
)
# `Downloading data from: …` tells of an action, and `New cache created: …` of an event.
_ACTION = lazy(
    r"(?i)(?:(?:down)?load(?:ing|ed)|reading|saving|saved|looking|attempting|writing|found|finish\w*|see) "
    r"|.* (?:from|at|to|created|saved)$|(?:using|error|note|hint|usage)$"
)
_NOT_A_VALUE = lazy(
    r"^(?:(?:dict|Sequential|Compose)$|['\"])|(?:(?:^|,? )[a-z]{2,}\b){3}"
    r"|\w: |\s\|+\s|\b\dx[\da-f]{8}|\[repeated |[✅✓✔]"
)
_ANNOUNCED_EPOCHS = lazy(r"(?i)\b(?:train|fine-?tun|start|run)\w*\b[^.\d]{0,40}?(?:for|with|—|-|:) (\d{1,7}) epochs")
_PATIENCE = lazy(r"(?i)improve|patience|stop|warm|every|more|until|freez")
_ZEROS = bytes.maketrans(b"123456789", b"000000000")


class _Entry(NamedTuple):
    """Where the parts of a line are, if it is one of a block of `name: value` lines."""

    indent: int
    item: slice | None = None
    """The value of `- value`."""
    group: slice | None = None
    """A name whose values are on the lines below."""
    settings: tuple[tuple[slice, slice], ...] = ()


class _Layout(NamedTuple):
    is_inline: bool
    entry: _Entry


def params_of(messages: Iterable[tuple[int, str]]) -> Iterator[Param]:
    """The settings that some messages state, each given with its position.

    Which of them stand before a launch is for inference to say.
    """
    block, layout_of = _Block(), cache(_layout)
    in_report = after_warning = False
    for position, message in messages:
        text = _plain(message)
        in_report = text.startswith(("Traceback", "Failures:", "Root Cause")) or (
            in_report and text.startswith(("  ", "["))
        )
        is_quoted_code = after_warning and text.startswith("  ")
        after_warning = "Warning: " in text
        if in_report or after_warning or is_quoted_code:
            continue
        if layout := layout_of(text.encode().translate(_ZEROS)):
            found = _in_prose(text) | (_inline(text) if layout.is_inline else block.read(text, layout.entry))
            for name, value in _flatten(found) if found else ():
                yield Param(name, value, position)


def _plain(message: str) -> str:
    text = message.rstrip().removesuffix("<br>").replace("│", "|")
    text = _DOTS.sub(": ", text, 1) if "..." in text else text
    text = text[tag.end() :] if (tag := _TAG.match(text)) else text
    return re.sub(r": ?(\S+)", r": \1,", text) if _SPACED_PAIRS.fullmatch(text) else text


@remembered
def _layout(zeroed: bytes) -> _Layout | None:
    text = zeroed.decode()
    return None if _NOT_SETTINGS.match(text) else _Layout(bool(_inline(text)), _entry(text))


def _in_prose(text: str) -> dict[str, Any]:
    announced = _ANNOUNCED_EPOCHS.search(text[:_LONGEST_NAME]) if "pochs" in text else None
    return {"epochs": int(announced[1])} if announced and not _PATIENCE.search(text) else {}


def _inline(text: str) -> dict[str, Any]:
    """The settings of a line that holds several."""
    found: dict[str, Any] = {}
    end = 0
    text = f"dict({text[2:]}" if _REST_OF_CALL.match(text) else text
    while ("{" in text or "=" in text) and (opening := _CONTAINER.search(text, end)):
        value, end = literal_at(text, opening.start())
        found |= value if isinstance(value, dict) else {}
    if found:
        setting = _SETTING.match(text)
        is_one_value = setting and len(setting["indent"]) > 1 and len(text) - end < 3
        group = _GROUP.match(text)
        return {} if is_one_value else {group[1]: found} if group else found
    if "--" in text and _COMMAND.search(text):
        return {name: literal(value) if value else True for name, value in _FLAG.findall(text)}
    assignments = _ASSIGNMENT.findall(text) if "=" in text else []
    is_in_prose = bool(assignments) and " = " not in text and "=" not in text.split()[0]
    if len(assignments) < 2 and not is_in_prose:
        return {}
    return {name: literal(value) for name, value in assignments if value.count("(") <= value.count(")")}


class _Block:
    """Reads `name: value` lines, each under the names of the less indented lines above it."""

    def __init__(self) -> None:
        self._parents: list[tuple[int, str]] = []
        """The indent and the dotted path of each."""
        self._items: list[Any] = []

    def read(self, text: str, entry: _Entry) -> dict[str, Any]:
        if entry.item and self._parents:
            self._items.append(literal(text[entry.item]))
            return {self._parents[-1][1][:-1]: self._items}
        self._items = []
        while self._parents and self._parents[-1][0] >= entry.indent:
            self._parents.pop()
        path = self._parents[-1][1] if self._parents else ""
        if entry.group and len(path + text[entry.group]) - len(self._parents) < _LONGEST_NAME:
            self._parents.append((entry.indent, f"{path}{text[entry.group]}."))
        return {path + text[name]: literal(text[value]) for name, value in entry.settings}


def _entry(text: str) -> _Entry:
    item = slice(*listed.span(1)) if (listed := _LIST_ITEM.fullmatch(text)) else None
    start, end = aside.span(1) if (aside := _ASIDE.match(text)) else (0, len(text))
    margin = end - start - len(text[start:end].lstrip())
    gaps = [edge for gap in _NEXT_SETTING.finditer(text, start + margin, end) for edge in gap.span()]
    first, *more = (
        _SETTING.match(text, *span) for span in zip([start + margin, *gaps[1::2]], [*gaps[::2], end], strict=True)
    )
    if not first:
        return _Entry(margin, item)
    indent = margin + len(first["indent"])
    if first["value"].strip(" |") in ("", "[", "{") or _GROUP.fullmatch(first[0]):
        return _Entry(indent, item, group=slice(*first.span("key")))
    settings = []
    for setting in filter(None, [first, *more]):
        value, at = _COMMENT.sub("", setting["value"]).rstrip(" \t,;|({"), setting.start("value")
        if not _ACTION.match(setting["key"]) and _is_value(value):
            settings.append((slice(*setting.span("key")), slice(at, at + len(value))))
    return _Entry(indent, item, settings=tuple(settings))


def _is_value(text: str) -> bool:
    if text.startswith(("[", "(", "{", "dict(")) or re.fullmatch(QUOTED, text.rstrip("})]")):
        return True
    return bool(text.strip("=-*#~")) and text.count(" ") < _MOST_WORDS and not _NOT_A_VALUE.search(text)


def _flatten(settings: dict[str, Any], path: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict) and value and len(path + name) < _LONGEST_NAME:
            yield from _flatten(value, f"{path}{name}.")
        else:
            yield (path + name).replace(" ", "_"), value
