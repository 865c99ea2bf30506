"""What one call of `backfill` or `verify` asks for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from logbridge.archive.options import ARCHIVING, ArchiveOptions
from logbridge.archive.path_labels import Templates
from logbridge.config.settings import Reading, Sources, as_list, options_from, split_settings
from logbridge.model.errors import SettingsError
from logbridge.model.options import LABELLING, LabelOptions, WriteOptions


@dataclass(kw_only=True)
class ArchiveRequest(ArchiveOptions):
    """The checked arguments of one call."""

    sources: list[str]
    reading: Reading
    options: WriteOptions
    templates: Templates


def archive_request(sources: Sources, settings: Mapping[str, Any]) -> ArchiveRequest:
    reading, options = split_settings(settings, LABELLING | ARCHIVING)
    if str(options.out) == "-":
        raise SettingsError("an archive cannot go to standard output: give --out a folder")
    labels = options_from(LabelOptions, settings)
    return ArchiveRequest(
        **vars(options_from(ArchiveOptions, settings)),
        sources=as_list(sources),
        reading=reading,
        # Each run fills in a project that is a template for itself.
        options=replace(options, project=None) if "{" in (options.project or "") else options,
        templates=Templates(labels.name, options.project, labels.tags, labels.params),
    )
