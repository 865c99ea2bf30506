"""Progress bars: the count, the words on either side, and whatever was printed onto the bar's end."""

from dataclasses import dataclass

from logbridge.readers.text.notation import regex

_COUNT = r"(?P<count>§)[kMG]?/(?:(?P<total>§)[kMG]?|\?|Unknown)"
_RATE = r"(?:§|\?) ?[\w/]+/\w+"
_TIME = r"(?:§[hms]?|[-?:]| days?, )+"
_FILL = "━─╸╺█▏▎▍▌▋▊▉░▒▓■□"

# Each names the bar's own values `after`, and text that is not the bar's `glued`.
_TQDM = (
    rf"(?:§%(?:\|[^|]*\|)? *|\|[^|\w]*\| *|(?<![§/]))(?:{_COUNT}|(?P<open>§) ?[a-z]+(?= \[§:))"
    rf" \[(?!§s\]){_TIME}(?:<{_TIME})?(?:, +{_RATE})?(?P<after>(?:[^\[\]]|\[[^\[\]]*\])*)(?:\](?P<glued>.*))?$"
)
_RICH = rf"(?:§% +)?[{_FILL}][{_FILL} ]*(?:§% +)?{_COUNT}(?:(?: +|<)(?:{_RATE}|{_TIME}|•)(?=[ <]|$))*(?P<after>.*)"
_KERAS = (
    rf"{_COUNT} +(?:\[[=>.]*\]|[{_FILL}]+|(?=- §m?s))(?: +(?:- )?(?:ETA: +)?(?:§[hms:]?)+(?= |$))?(?: +§[mun]?s/\w+)?"
    r"(?P<after>(?:- §m?s(?: - §[mun]?s/\w+)*)?(?: +- [^:]+: §)*)(?: - (?:ETA: \S+ - )?§[mu]?s/\w+)*(?P<glued>.*)"
)
_FASTPROGRESS = rf"\|[-{_FILL}]*\| §% \[{_COUNT} [^\]]*\](?P<glued>.*)"
_MMCV = rf"\[[> ]*\] {_COUNT},.*?ETA:(?: *§s)?(?P<glued>.*)"
# A row of values that a narrow terminal cut off before its bar's count: `3/50  2.5G  0.9  11  640:  40%|█`.
_CUT_ROW = regex(rf"( *№/№ +§G(?: +§){{3,}}):[ №%|{_FILL}]*")

_MAY_BE_BAR = regex(rf"[§%\w?] \[[§?]|\[[=>. ]|[{_FILL}]|- §m?s")
# A short redraw leaves the end of a longer one showing: `4.8it/s]  7.9it/s]`. Its bracket closes nothing.
_LEFTOVER = regex(r"^[^\[]*\]")
_HOME_MADE = regex(rf"\[[=>.#-]{{3,}}[ .]*\]|\|?[{_FILL}][{_FILL} ]*\|?")


@dataclass(frozen=True)
class Bar:
    before: str
    count: str | None
    total: str | None
    after: str
    glued: str


def find_bar(text: str) -> Bar | None:
    if row := _CUT_ROW.fullmatch(text):
        return Bar(row[1], None, None, "", "")
    if not _MAY_BE_BAR.search(text):
        return None
    for pattern in (_TQDM, _RICH, _KERAS, _FASTPROGRESS, _MMCV):
        if match := regex(pattern).search(text):
            parts = match.groupdict()
            count = parts["count"] or parts["open"]
            before = text[: match.start()].rstrip(" :")
            glued = _LEFTOVER.sub("", parts.get("glued") or "")
            return Bar(before, count, parts["total"], parts.get("after") or "", glued)
    return None


def without_fill(text: str) -> str:
    """A line with a separator in place of any home-made bar."""
    return _HOME_MADE.sub(" | ", text)
