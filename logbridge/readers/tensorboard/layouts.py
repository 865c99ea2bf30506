"""Where the numbers and tags lie among the bytes of an event that holds only scalars."""

from collections.abc import Iterator
from dataclasses import dataclass

# A field's key is its number and its wire type.
_WALL_TIME, _STEP, _SUMMARY = 0x09, 0x10, 0x2A  # of Event
_VALUE = 0x0A  # of Summary
_TAG, _SIMPLE_VALUE, _NODE_NAME, _TENSOR, _METADATA = 0x0A, 0x15, 0x3A, 0x42, 0x4A  # of Summary.Value
_DTYPE, _SHAPE, _CONTENT, _FLOATS, _DOUBLES = 0x08, 0x12, 0x22, 0x2A, 0x32  # of TensorProto
_VARINT, _SIZED = 0, 2
_FIXED_WIDTHS = {1: 8, 5: 4}
# By a tensor's dtype, the field that holds its number, and the length of that.
_FLOAT_TENSORS = {(b"\1", _CONTENT, 4), (b"\1", _FLOATS, 4), (b"\2", _CONTENT, 8), (b"\2", _DOUBLES, 8)}
_LONGEST_STEP = 9  # bytes, for any that is not negative


@dataclass(frozen=True)
class Layout:
    time: range
    step: range
    """A varint. Empty for step 0."""
    tags: list[range]
    numbers: list[range]
    """Floats of 4 or 8 bytes."""


def layout_of(event: bytes) -> Layout | None:
    """None unless the event plainly holds a time and floats. Whatever is unusual is left to protobuf."""
    try:
        fields = _fields_once(event, range(len(event)), {_WALL_TIME, _STEP, _SUMMARY})
        layout = Layout(fields[_WALL_TIME], fields.get(_STEP, range(0)), [], [])
        for key, span in _fields(event, fields[_SUMMARY]):
            if key != _VALUE:
                return None
            value = _fields_once(event, span, {_TAG, _SIMPLE_VALUE, _NODE_NAME, _TENSOR, _METADATA})
            [kind] = value.keys() & {_SIMPLE_VALUE, _TENSOR}
            layout.tags.append(value[_TAG])
            layout.numbers.append(value[kind] if kind == _SIMPLE_VALUE else _number_in_tensor(event, value[kind]))
    except (ValueError, LookupError):
        return None
    return layout if layout.numbers and len(layout.step) <= _LONGEST_STEP else None


def _number_in_tensor(event: bytes, span: range) -> range:
    tensor = _fields_once(event, span, {_DTYPE, _SHAPE, _CONTENT, _FLOATS, _DOUBLES})
    [key] = tensor.keys() - {_DTYPE, _SHAPE}
    if (event[tensor[_DTYPE].start : tensor[_DTYPE].stop], key, len(tensor[key])) not in _FLOAT_TENSORS:
        raise ValueError("not one float")
    return tensor[key]


def _fields_once(data: bytes, message: range, known: set[int]) -> dict[int, range]:
    found = {}
    for key, span in _fields(data, message):
        if key in found or key not in known:
            raise ValueError("a repeated or unknown field")
        found[key] = span
    return found


def _fields(data: bytes, message: range) -> Iterator[tuple[int, range]]:
    """The key of each field of a message, and where its content lies."""
    end = message.start
    while end < message.stop:
        key, start = _varint(data, end)
        if key & 7 == _VARINT:
            _, end = _varint(data, start)
        elif key & 7 == _SIZED:
            length, start = _varint(data, start)
            end = start + length
        else:
            end = start + _FIXED_WIDTHS[key & 7]
        if end > message.stop:
            raise ValueError("a field runs past its message")
        yield key, range(start, end)


def _varint(data: bytes, start: int) -> tuple[int, int]:
    """The number, and where it ends."""
    number = 0
    for index, byte in enumerate(data[start : start + 10]):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number, start + index + 1
    raise ValueError("a varint does not end")
