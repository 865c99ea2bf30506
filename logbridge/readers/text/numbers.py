"""Takes every number out of a batch of lines at once, leaving each line's template."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from logbridge.model.series import Bools, Floats, Ints

WHOLE, DECIMAL = b"\x01", b"\x02"
_PIECE = 2**17  # bytes masked at once, so that the working arrays stay in the processor's cache
_LONGEST_PIECE = 8 * _PIECE  # only a line far too long to be read is cut by this
_PAD = b"\n" * 8
_POWERS = 10.0 ** np.arange(23)  # the ones that a float holds exactly
_LAST_DIGITS = np.array([0x0F0F0F0F0F0F0F0F >> 8 * (8 - n) << 8 * (8 - n) for n in range(9)], np.uint64)
# A sign or a bare point belongs to a number unless it follows one of these: `2024-06`, `top-1`, `mAP@.5`.
_BINDS = np.array([code < 128 and (chr(code).isalnum() or chr(code) in "-.@_)]") for code in range(256)])
_DOT, _COMMA, _COLON, _MINUS, _PLUS, _ZERO, _E = b".,:-+0e"
_Array = TypeVar("_Array", bound=NDArray[Any])


@dataclass(frozen=True)
class Masked:
    """Lines with `WHOLE` or `DECIMAL` in place of each number, and those numbers in order."""

    templates: list[bytes]
    values: Floats


def mask(data: bytes) -> Masked:
    templates, values = [], []
    start = 0
    while start <= len(data):
        end = data.find(b"\n", start + _PIECE) % (len(data) + 1)
        runs = _Runs(b"".join((_PAD, memoryview(data)[start:end][:_LONGEST_PIECE], _PAD)))
        templates += runs.templates()
        values.append(runs.values())
        start = end + 1
    return Masked(templates, np.concatenate(values))


class _Runs:
    """The runs of digits in some padded text. A number is a run, and the runs that continue it."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.codes = codes = np.frombuffer(data, np.uint8)
        is_digit = codes - np.uint8(_ZERO) < 10
        edges = np.flatnonzero(is_digit[1:] != is_digit[:-1])
        self.starts, self.ends = edges[0::2] + 1, edges[1::2] + 1
        self.lengths = np.minimum(self.ends - self.starts, 9).astype(np.uint8)
        self.before = codes.take(edges[0::2])
        self.second_before = codes.take(self.starts - 2)
        self.adjoins = self.second_before - np.uint8(_ZERO) < 10
        """One character parts the run from the one before."""

        dotted = self.adjoins & (self.before == _DOT)
        self.is_fraction = dotted & ~_previous(dotted) & ~_next(dotted)  # 1.2.3 is a version
        self.is_exponent = self._exponents()
        self.is_group = self._groups()
        self.continues = self.is_fraction | self.is_exponent | self.is_group

        is_free = ~_BINDS.take(self.second_before)
        self.signed = np.flatnonzero(_is_sign(self.before) & is_free)
        points = np.flatnonzero((self.before == _DOT) & ~self.adjoins & ~_next(self.is_fraction))
        has_sign = _is_sign(self.second_before[points]) & ~_BINDS[codes[self.starts[points] - 3]]
        self.bare_points, self.signed_points = points[is_free[points] | has_sign], points[has_sign]

    def _exponents(self) -> Bools:
        bare = np.flatnonzero(self.adjoins & (self.before | 32 == _E))
        bare = bare[(self.codes[self.ends[bare]] | 32) - np.uint8(ord("a")) >= 26]  # 5e3f is hexadecimal
        signed = np.flatnonzero(_is_sign(self.before) & (self.second_before | 32 == _E))
        signed = signed[self.codes[self.starts[signed] - 3] - np.uint8(_ZERO) < 10]
        found: Bools = np.zeros(len(self.starts), bool)
        found[bare] = found[signed] = True
        found &= self.lengths <= 3
        found &= ~_previous(found) & ~_next(self.is_fraction)
        return found

    def _groups(self) -> Bools:
        """Thousands, as in 1,234 but not in 12:34:56,789 or 0.5,100."""
        found: Bools = self.adjoins & (self.before == _COMMA) & (self.lengths == 3)
        if not found.any():
            return found
        in_clock = self.adjoins & (self.before == _COLON)
        opens = (self.codes.take(self.starts) != _ZERO) & (self.lengths <= 3) & (self.before != _DOT) & ~in_clock
        found &= _previous((opens & ~self.is_exponent) | found)
        return found

    def templates(self) -> list[bytes]:
        """Every byte of a number but one becomes a digit, and the digits are then deleted."""
        marked = self.codes.copy()
        marked[self.starts.compress(self.continues) - 1] = _ZERO
        marked[self.starts.compress(self.is_exponent & ~self.adjoins) - 2] = _ZERO
        marked[self.starts[np.concatenate([self.bare_points, self.signed])] - 1] = _ZERO
        marked[self.starts[self.signed_points] - 2] = _ZERO
        is_decimal = self.is_fraction | self.is_exponent
        is_decimal[self.bare_points] = True
        lasts = np.flatnonzero(~_next(self.continues))
        marked[self.starts.take(lasts)] = is_decimal.take(lasts) + np.uint8(WHOLE[0])
        return marked[8:-8].tobytes().translate(None, b"0123456789").split(b"\n")

    def values(self) -> Floats:
        """A short number is one rounding of an exact integer and an exact power of ten. `float` reads the rest."""
        digits = self._last_eight_digits().astype(np.float64)
        has_fraction = _next(self.is_fraction)
        decimals = _next(self.lengths) * has_fraction
        is_exact = (self.lengths <= 8) & (decimals <= 8) & (self.lengths + decimals <= 15) & ~_next(self.is_group)
        scale = _POWERS.take(decimals)
        mantissas = digits * scale + _next(digits) * has_fraction
        values = mantissas / scale

        exponents = np.flatnonzero(self.is_exponent)
        owners = exponents - 1 - self.is_fraction[exponents - 1]
        power = np.where(self.before[exponents] == _MINUS, -digits[exponents], digits[exponents]) - decimals[owners]
        scale = _POWERS[np.minimum(np.abs(power), 22).astype(np.intp)]
        values[owners] = np.where(power < 0, mantissas[owners] / scale, mantissas[owners] * scale)
        is_exact[owners] &= np.abs(power) <= 22
        is_exact[self.bare_points] = False
        values[self.signed[self.before[self.signed] == _MINUS]] *= -1

        heads = np.flatnonzero(~self.continues)
        numbers: Floats = values.take(heads)
        if len(rest := np.flatnonzero(~is_exact.take(heads))):
            numbers[rest] = self._spelled_out(heads[rest], np.append(heads, len(values))[rest + 1] - 1)
        return numbers

    def _spelled_out(self, firsts: Ints, lasts: Ints) -> list[float]:
        starts = self.starts.copy()
        for opened_early in (self.bare_points, self.signed, self.signed_points):
            starts[opened_early] -= 1
        spans = zip(starts[firsts].tolist(), self.ends[lasts].tolist(), strict=True)
        return [float(self.data[start:end].replace(b",", b"")) for start, end in spans]

    def _last_eight_digits(self) -> Ints:
        """Loads the eight bytes that end each run as one word, and sums its digits in pairs, fours and eights."""
        words: NDArray[np.uint64] = np.ndarray(len(self.data) - 7, "<u8", self.data, strides=(1,))
        word = words[self.ends - 8]
        word &= _LAST_DIGITS.take(self.lengths, mode="clip")
        for factor, bits, keep in ((10, 8, 0x00FF00FF00FF00FF), (100, 16, 0x0000FFFF0000FFFF), (10000, 32, 2**32 - 1)):
            word *= np.uint64((factor << bits) + 1)
            word >>= np.uint64(bits)
            word &= np.uint64(keep)
        return word.view(np.int64)


def _is_sign(codes: NDArray[np.uint8]) -> Bools:
    found: Bools = (codes == _MINUS) | (codes == _PLUS)
    return found


def _previous(column: _Array) -> _Array:
    shifted: _Array = np.empty_like(column)
    shifted[:1], shifted[1:] = 0, column[:-1]
    return shifted


def _next(column: _Array) -> _Array:
    shifted: _Array = np.empty_like(column)
    shifted[:-1], shifted[-1:] = column[1:], 0
    return shifted
