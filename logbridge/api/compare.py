"""`compare`: ranks the runs of any sources, without a destination."""

from typing_extensions import Unpack

from logbridge.api.keywords import CompareSettings
from logbridge.api.saving import saves_recipe
from logbridge.archive.arguments import archive_request
from logbridge.archive.report import FAILED, ArchiveReport
from logbridge.comparing import figure
from logbridge.comparing.comparison import Comparison
from logbridge.comparing.gathering import gather
from logbridge.comparing.grouping import grouped
from logbridge.comparing.metrics import choose_metrics, glob_of
from logbridge.comparing.options import COMPARING, SEARCHING, CompareOptions
from logbridge.comparing.params import filtered, parse_test
from logbridge.comparing.ranking import ranked
from logbridge.comparing.remarks import about_flags, about_runs, about_sources
from logbridge.comparing.summary import Question
from logbridge.config.settings import Sources, options_from
from logbridge.config.values import require_known
from logbridge.model.errors import LogbridgeError, NoCurvesError, SourceError
from logbridge.model.options import READING


@saves_recipe
def compare(sources: Sources, **settings: Unpack[CompareSettings]) -> Comparison:
    """Rank the runs in files, folders, globs, archives and trackers' stores, best first.

    A source that cannot be read is listed in `failures`. Raises `SourceError` if that leaves no run.
    """
    for name in settings:
        require_known(name, READING | COMPARING)
    asked = options_from(CompareOptions, settings)
    for test in asked.where:
        parse_test(test)
    if asked.plot:
        figure.check_figure(asked.plot)
    call = archive_request(sources, {name: one for name, one in settings.items() if name in READING | SEARCHING})
    drawn = tuple(map(glob_of, asked.metrics)) if asked.plot else None
    runs, report = gather(call, Question(asked.select and glob_of(asked.select), drawn))
    if report.stopped or not runs:
        raise _why_no_runs(report)

    notices = [*about_sources(report.rows), *about_flags(runs, asked.show)]
    runs = filtered(runs, asked.where)
    metrics = choose_metrics(runs, asked.metrics, asked.select)
    groups = grouped(runs, asked.over, notices) if asked.over else [[run] for run in runs]
    rows, params = ranked(groups, metrics, bool(asked.select), bool(asked.over), asked.show)
    failures = {row.name: row.reason or "" for row in report.rows if row.outcome == FAILED}
    select = next(iter(metrics)) if asked.select else None
    comparison = Comparison(rows, metrics, params, select, [*asked.over], notices, failures)
    notices += about_runs(runs, metrics, bool(select))
    if asked.plot:
        notices += figure.draw(comparison, runs, asked.plot)
    return comparison


def _why_no_runs(report: ArchiveReport) -> LogbridgeError:
    if failures := [row.reason for row in report.rows if row.outcome == FAILED and row.reason]:
        return SourceError(report.stopped or failures[0])
    reasons = [f"; {row.name}: {row.reason}" for row in report.rows[:3]]
    return SourceError(report.stopped) if report.stopped else NoCurvesError(f"no run to compare{''.join(reasons)}")
