"""`convert` and `write`: sources, or runs in memory, to one destination or several."""

from collections.abc import Iterable
from dataclasses import replace

from typing_extensions import Unpack

from logbridge.api.keywords import ConvertSettings, LabelledWriteSettings
from logbridge.api.report import Failure, Report
from logbridge.config.settings import Sources, as_list, options_from, split_settings, write_options
from logbridge.model.errors import NoCurvesError, SettingsError, SourceError
from logbridge.model.options import LABELLING, LabelOptions, WriteOptions
from logbridge.model.run import Run
from logbridge.sync.deliver import Destination, deliver, new_import_id
from logbridge.sync.outcome import RunReport
from logbridge.sync.prepare import Labels
from logbridge.transform.masking import mask_notices, mask_text
from logbridge.transform.validation import validated


def convert(sources: Sources, to: str | Iterable[str], **settings: Unpack[ConvertSettings]) -> Report:
    """Read each source and write its runs. A source that cannot be read is listed in the report's `failures`."""
    from logbridge.api.read import read_each

    reading, options = split_settings(settings, LABELLING)
    labels = Labels(**vars(options_from(LabelOptions, settings)))
    destinations, import_id = checked_destinations(to, options), new_import_id()
    reports, failures = [], []
    for location, result in read_each(sources, reading):
        try:
            if isinstance(result, SourceError):
                raise result
            reports += deliver(result, destinations, import_id, labels)
        except NoCurvesError as error:
            failures.append(
                Failure(mask_text(location), mask_text(error.reason), mask_notices(error.notices), error.pattern)
            )
        except SourceError as error:
            failures.append(Failure(mask_text(location), mask_text(str(error))))
        del result  # so that a large log is not kept while the next is read
    return _report(import_id, reports, failures, destinations)


def write(runs: Run | Iterable[Run], to: str | Iterable[str], **settings: Unpack[LabelledWriteSettings]) -> Report:
    """Write runs that were read or built by hand. If one is not valid, `SourceError` says why and none is written."""
    options, given = write_options(settings, LABELLING), options_from(LabelOptions, settings)
    valid = [validated(run) for run in (runs if isinstance(runs, Iterable) else [runs])]
    destinations, import_id = checked_destinations(to, options), new_import_id()
    reports = []
    for run in valid:
        renamed = run.name if run.identity is None or run.name != run.identity.name else None
        if run.identity and run.group != run.identity.group:  # the caller's own group is known by its name
            run.identity = replace(run.identity, group_id="")
        labels = Labels(given.name or renamed, None, given.tags, given.params)
        reports += deliver([run], destinations, import_id, labels)
    return _report(import_id, reports, [], destinations)


def checked_destinations(to: str | Iterable[str], options: WriteOptions) -> list[Destination]:
    """The destinations, once each is known to be writable."""
    names = dict.fromkeys(as_list(to))
    if not names:
        raise SettingsError("name at least one destination")
    if str(options.out) == "-" and len(names) > 1:
        raise SettingsError("only one destination can go to standard output")
    destinations = [Destination(name, options) for name in names]
    for destination in destinations:
        destination.check()
    return destinations


def _report(import_id: str, runs: list[RunReport], failures: list[Failure], destinations: list[Destination]) -> Report:
    commands = {one.name: one.writer.open_command(one.delivered) for one in destinations if one.delivered}
    return Report(import_id, runs, failures, {name: mask_text(one) for name, one in commands.items() if one})
