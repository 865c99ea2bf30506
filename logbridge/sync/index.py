"""The runs that a destination holds, looked up by what their receipts say of their sources."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from logbridge.model.source import Source
from logbridge.sync.files import FileRecord, content_of, stamp_of
from logbridge.sync.receipt import Entry


class Index:
    """One listing of a destination. Another process may have written since, so look a run up again to change it."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._by_hash: defaultdict[str, list[Entry]] = defaultdict(list)
        self._copies: Counter[str] = Counter()
        self._lengths: set[int] = set()
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        receipt = entry.receipt
        for one in {receipt.stamp, receipt.content, *receipt.file_hashes} - {""}:
            self._by_hash[one].append(entry)
        self._copies[receipt.key] += 1
        self._lengths.add(receipt.main.length)

    def at(self, origin: str) -> list[Entry]:
        """The runs that were read from a file in this place."""
        return self._by_hash.get(origin, [])

    def related(self, file: FileRecord) -> list[Entry]:
        """The runs that were read from a file in the same place, or with the same bytes."""
        return [*self.at(file.origin), *self._by_hash.get(file.hash, ())]

    def unchanged(self, sources: Sequence[Source], skip_key: str) -> list[Entry]:
        """The runs of exactly these files, if all are there, whole, and written under this skip key; else none."""
        if any(source.kind != "file" for source in sources):
            return []
        found = self._all_parts(stamp_of(sources), skip_key)
        if not found and any(source.size in self._lengths for source in sources):  # moved or touched, perhaps
            return self._all_parts(content_of(sources), skip_key)
        return found

    def _all_parts(self, sources: str, skip_key: str) -> list[Entry]:
        found = [
            one
            for one in self._by_hash.get(sources, ())
            if one.receipt.skip_key == skip_key
            and (one.stored.complete or one.stored.deleted)
            and self._copies[one.receipt.key] == 1
        ]
        parts = {(one.receipt.part, one.receipt.parts) for one in found}
        return found if parts == {(number + 1, len(found)) for number in range(len(found))} else []
