"""What one import asks for the runs of one source, and the receipt that each of them would get."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from logbridge.loading.path_params import params_of
from logbridge.model.digests import digest
from logbridge.model.options import ReadOptions, WriteOptions
from logbridge.model.outline import Outline
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.sync.files import (
    FileRecord,
    content_of,
    files_of,
    has_grown_since_opening,
    local_path,
    single_files,
    stamp_of,
)
from logbridge.sync.media import media_digest
from logbridge.sync.prepare import Labels
from logbridge.sync.receipt import Receipt, release, result_of
from logbridge.transform.masking import mask_text

_DEFAULTS = vars(ReadOptions())


@dataclass(frozen=True)
class Request:
    """The import, its settings and the files that the runs of one source were read from."""

    import_id: str
    options: WriteOptions
    labels: Labels = field(default_factory=Labels)
    reading: Mapping[str, Any] = field(default_factory=dict)
    """The settings that the runs were read with, but for those at their defaults."""
    sources: Sequence[Source] = ()
    """From a backfill: all the files that were read for these runs. The next one skips them if they are the same."""
    is_whole: bool = True
    """False if only some of the runs of `sources` are taken, so that the next backfill must not skip them."""
    beside: Mapping[str, Source] = field(default_factory=dict)
    """Files that this import reads into other runs, and that an earlier one may have read into these; by origin."""
    earlier_ids: frozenset[str] = frozenset()
    """Of the runs that a pipe gave while it was followed. It has no place by which to find them."""

    @cached_property
    def settings(self) -> dict[str, str]:
        labels, options = self.labels, self.options
        asked = vars(labels) | {"project": labels.project or options.project, "keep_secrets": options.keep_secrets}
        asked["attach"] = options.attach != "ends" and options.attach
        asked |= {"best": options.best, "no_media": not options.media, "artifacts": options.artifacts}
        given = {name: value for name, value in asked.items() if value} | dict(self.reading)
        return {name: digest(str(value)) for name, value in sorted(given.items())}

    @cached_property
    def skip_key(self) -> str:
        """Stands for everything but the files' bytes that decides what is written. Artifacts are not among them."""
        may_skip = self.sources and self.is_whole and not self.options.artifacts
        return digest(release(), self.settings, _folder_params([*self.sources])) if may_skip else ""

    def receipt(self, run: Run, part: int = 1, parts: int = 1) -> Receipt:
        """Without the fields that depend on what a destination already holds."""
        assert run.identity
        files, options, as_read = files_of(run), self.options, run.identity.series
        singles, points = single_files(files), Outline.of(run.series)
        sources = [source for source in self.sources or singles if source.kind == "file"] if files else []
        may_have_grown = run.is_running or any(map(has_grown_since_opening, sources))
        return Receipt(
            run.id,
            created_by=self.import_id,
            written_by=self.import_id,
            release=release(),
            main=FileRecord.of(files[0]) if files else FileRecord(),
            path=local_path(files[0]) if files else "",
            files=tuple(map(FileRecord.of, singles)),
            folder_params=_folder_params(files) if files and not run.traits.is_export else {},
            stamp=stamp_of(sources),
            content=content_of(sources),
            part=part,
            parts=parts,
            settings=self.settings,
            # A file that grew while it was read holds more than was converted, so the next backfill must not skip it.
            skip_key=self.skip_key if sources and not may_have_grown else "",
            labels=digest(
                self.labels.name, self.labels.project or options.project, options.attach, options.keep_secrets
            ),
            points=points,
            points_as_read=Outline.of(as_read) if run.identity.basis == "points" and as_read != run.series else None,
            params=run.identity.params_digest,
            result=result_of(run, points),
            media=media_digest(run),
            is_running=run.is_running,
        )


def changed_options(options: ReadOptions) -> dict[str, Any]:
    """Those that are not at their defaults, so that a new option changes nothing for those who do not use it."""
    return {name: value for name, value in vars(options).items() if value != _DEFAULTS[name]}


def _folder_params(files: list[Source]) -> dict[str, str]:
    return {mask_text(name): digest(value) for name, value in params_of(files).items()}
