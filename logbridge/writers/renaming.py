"""Names that a destination accepts."""

from collections.abc import Callable, Iterable

from logbridge.model.notices import Notice

_SHOWN = 3


def renamed(names: Iterable[str], accepted: Callable[[str], str]) -> dict[str, str]:
    """A distinct stored name for each name. One that is `accepted` as it is never gives way to one that is not."""
    wanted = {name: accepted(name) for name in names}
    taken = {name for name, stored in wanted.items() if name == stored}
    numbers: dict[str, int] = {}
    for name in sorted(wanted.keys() - taken):
        stem = wanted[name]
        while wanted[name] in taken:
            numbers[stem] = numbers.get(stem, 1) + 1
            wanted[name] = f"{stem}_{numbers[stem]}"
        taken.add(wanted[name])
    return wanted


def originals(stored_names: dict[str, str]) -> dict[str, str]:
    """The way back, for the names that changed."""
    return {stored: name for name, stored in stored_names.items() if stored != name}


def renaming_notices(stored_names: dict[str, str], why: str) -> list[Notice]:
    changes = [f"{name} to {stored}" for stored, name in originals(stored_names).items()]
    listed = ", ".join(changes[:_SHOWN]) + ", …" * (len(changes) > _SHOWN)
    return [Notice("renamed", f"{listed}: {why}", count=len(changes), code="refused-names")] if changes else []
