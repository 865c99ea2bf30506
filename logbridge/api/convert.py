"""`convert` and `write`: sources, or runs in memory, to one destination or several."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from typing_extensions import Unpack

from logbridge.api.keywords import ConvertSettings, LabelledWriteSettings
from logbridge.api.report import Failure, Report
from logbridge.api.saving import saves_recipe
from logbridge.config.settings import Sources, options_from, split_settings, write_options
from logbridge.model.errors import NoCurvesError, SourceError
from logbridge.model.options import LABELLING, LabelOptions
from logbridge.model.run import Run
from logbridge.sync.deliver import Deliver, deliver, new_import_id
from logbridge.sync.destination import Destination, open_destinations
from logbridge.sync.files import files_of, origin_of, single_files
from logbridge.sync.outcome import RunReport
from logbridge.sync.prepare import Labels
from logbridge.sync.request import Request, changed_options
from logbridge.transform.masking import mask_notices, mask_text
from logbridge.transform.scales import mixed_scales, scales_of
from logbridge.transform.validation import validated


@saves_recipe
def convert(
    sources: Sources, to: str | Iterable[str], *, dry_run: bool = False, **settings: Unpack[ConvertSettings]
) -> Report:
    """Read each source and write its runs. A source that cannot be read is listed in the report's `failures`.

    With `dry_run`, the report says what would happen, and nothing is written.
    """
    from logbridge.api.read import read_each

    call = Conversion(settings)
    destinations = open_destinations(to, call.options, for_writing=True, dry_run=dry_run)
    return call.convert(read_each(sources, call.reading), destinations)


class Conversion:
    """The checked settings of one call."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.reading, self.options = split_settings(settings, LABELLING)
        self.labels, self.import_id = Labels(**vars(options_from(LabelOptions, settings))), new_import_id()

    def convert(
        self,
        results: Iterable[tuple[str, list[Run] | SourceError]],
        destinations: list[Destination],
        deliver: Deliver = deliver,
    ) -> Report:
        from logbridge.api.recipe_labels import by_given_name

        reports, failures, scales = [], [], []
        for location, result in results:
            try:
                if isinstance(result, SourceError):
                    raise result
                files = {origin_of(file): file for run in result for file in single_files(files_of(run))}
                asked = changed_options(self.reading.options_for(location))
                for name, runs in by_given_name(location, result, self.reading).items():
                    named = replace(self.labels, name=self.labels.name or name)
                    reports += deliver(
                        runs, destinations, Request(self.import_id, self.options, named, asked, beside=files)
                    )
                    scales += [
                        (report.name, scales_of(run)) for report, run in zip(reports[-len(runs) :], runs, strict=True)
                    ]
            except NoCurvesError as error:
                failures.append(
                    Failure(mask_text(location), mask_text(error.reason), mask_notices(error.notices), error.pattern)
                )
            except SourceError as error:
                failures.append(Failure(mask_text(location), mask_text(str(error))))
            result = runs = []  # so that a large log is not kept while the next is read
        return replace(_report(self.import_id, reports, failures, destinations), notices=mixed_scales(scales))


def write(runs: Run | Iterable[Run], to: str | Iterable[str], **settings: Unpack[LabelledWriteSettings]) -> Report:
    """Write runs that were read or built by hand. If one is not valid, `SourceError` says why and none is written."""
    options, given = write_options(settings, LABELLING), options_from(LabelOptions, settings)
    valid = [validated(run) for run in (runs if isinstance(runs, Iterable) else [runs])]
    destinations, import_id = open_destinations(to, options, for_writing=True), new_import_id()
    reports = []
    for run in valid:
        renamed = run.name if run.identity is None or run.name != run.identity.name else None
        if run.identity and run.group != run.identity.group:  # the caller's own group is known by its name
            run.identity = replace(run.identity, group_id="")
        labels = Labels(given.name or renamed, None, given.tags, given.params)
        reports += deliver([run], destinations, Request(import_id, options, labels))
    return _report(import_id, reports, [], destinations)


def _report(import_id: str, runs: list[RunReport], failures: list[Failure], destinations: list[Destination]) -> Report:
    commands = {one.name: one.open_command(one.delivered) for one in destinations if one.delivered and not one.dry_run}
    return Report(import_id, runs, failures, {name: one for name, one in commands.items() if one})
