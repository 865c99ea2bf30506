"""`inspect`: shows what a conversion would give, and from which lines, without writing anything."""

import math
from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from typing_extensions import Unpack

from logbridge.api.explain import Explanation, explain_curve
from logbridge.api.keywords import ReadSettings
from logbridge.api.read import read_each
from logbridge.api.recipe_labels import labelled
from logbridge.api.saving import saves_recipe
from logbridge.api.why import FilePlan, groupings_of, plans_of, shown_plans
from logbridge.config.settings import Reading, Sources
from logbridge.loading.refusal import pattern_for
from logbridge.model.errors import NoCurvesError, SettingsError, SourceError
from logbridge.model.events import strict
from logbridge.model.notices import Notice
from logbridge.model.plan import ColumnRole, Grouping
from logbridge.model.run import Run
from logbridge.model.series import Series
from logbridge.transform.masking import mask_notices, mask_run, mask_text
from logbridge.transform.names import listed, select_names
from logbridge.transform.scales import mixed_scales, scales_of

TREND_LENGTH = 12


@dataclass(frozen=True)
class CurveSummary:
    """One curve in figures."""

    name: str
    count: int
    first_step: int
    last_step: int
    first: float
    last: float
    lowest: float
    highest: float
    """Like `lowest`, of the finite values."""
    nonfinite: int
    trend: list[float]
    """The means of up to twelve stretches of the curve. NaN for a stretch with a value that is not finite."""
    role: ColumnRole = "metric"


@dataclass(frozen=True)
class RunSummary:
    """One run, with a summary of each of its curves."""

    run: Run
    """With its credentials masked."""
    recipe: str | None
    curves: list[CurveSummary]
    explained: list[Explanation]
    why: list[FilePlan] = field(default_factory=list)
    """If asked for, the decisions about each of the run's files."""
    grouping: list[Grouping] = field(default_factory=list)
    """If asked for, why those files make one run."""


@dataclass(frozen=True)
class Inspection:
    """The result of `inspect`."""

    runs: list[RunSummary] = field(default_factory=list)
    failures: dict[str, SourceError] = field(default_factory=dict)
    """By source."""
    why_refused: dict[str, list[FilePlan]] = field(default_factory=dict)
    """If asked for, the decisions about each source that gave no run."""
    notices: list[Notice] = field(default_factory=list)
    """What concerns several runs."""

    def curves_named(self, glob: str) -> list[tuple[Run, str]]:
        """Return each curve that a name or glob selects, with its run. Raises `SettingsError` if there is none."""
        found = [(one.run, name) for one in self.runs for name in _selected(one.run, glob)]
        if self.runs and not found:
            names = dict.fromkeys(name for one in self.runs for name in one.run.series)
            raise SettingsError(f"no curve is called '{glob}': choose from {listed(names, 30)}")
        return found

    def to_json(self) -> dict[str, Any]:
        """Return what `--json` prints. NaN and the infinities are strings."""
        failures = [
            {
                "source": mask_text(source),
                "message": mask_text(error.reason if isinstance(error, NoCurvesError) else str(error)),
                "notices": _notices_json(error.notices if isinstance(error, NoCurvesError) else []),
                "why": [plan.to_json() for plan in self.why_refused.get(source, [])],
            }
            for source, error in self.failures.items()
        ]
        return {
            "runs": strict([_run_json(one) for one in self.runs]),
            "failures": strict(failures),
            "notices": _notices_json(self.notices),
        }


@saves_recipe
def inspect(
    sources: Sources,
    *,
    explain: str | None = None,
    all: bool = False,
    why: bool = False,
    **settings: Unpack[ReadSettings],
) -> Inspection:
    """Summarise the runs in the sources. A source that cannot be read is listed in `failures`.

    `explain` names curves to trace to their lines: a few points of each, or every point with `all`. `why` adds what was
    decided about each recurring number and each reset of the counter, with the evidence.
    """
    reading = Reading(settings)
    inspection = Inspection()
    for location, result in read_each(sources, reading):
        if isinstance(result, SourceError):
            inspection.failures[location] = result
            if why and isinstance(result, NoCurvesError):
                inspection.why_refused[location] = shown_plans(result.plans.items())
            continue
        for run in map(mask_run, labelled(location, result, reading)):
            curves = [_summary(name, run.series[name], role) for name, role in run.roles.items() if run.series[name]]
            explained = [explain_curve(run, name, all) for name in _selected(run, explain)] if explain else []
            plans, grouping = (plans_of(run), groupings_of(run)) if why else ([], [])
            file = run.files[0]
            recipe = reading.recipe_for(location if file.kind == "store" else file.location)
            path = str(recipe.path) if recipe else None
            inspection.runs.append(
                RunSummary(replace(run, plans={}, groupings=[]), path, curves, explained, plans, grouping)
            )
    inspection.notices.extend(mixed_scales((one.run.name, scales_of(one.run)) for one in inspection.runs))
    if explain:
        inspection.curves_named(explain)
    return inspection


def _selected(run: Run, glob: str) -> list[str]:
    return [glob] if glob in run.series else select_names(run.series, glob)


def _summary(name: str, curve: Series, role: ColumnRole) -> CurveSummary:
    values = curve.values
    finite = values[np.isfinite(values)]
    lowest, highest = (float(finite.min()), float(finite.max())) if len(finite) else (math.nan, math.nan)
    stretches = np.array_split(values, min(TREND_LENGTH, len(values)))
    trend = [float((part / len(part)).sum()) if np.isfinite(part).all() else math.nan for part in stretches]
    ends = int(curve.steps[0]), int(curve.steps[-1]), float(values[0]), float(values[-1])
    return CurveSummary(name, len(values), *ends, lowest, highest, len(values) - len(finite), trend, role)


def _run_json(summary: RunSummary) -> dict[str, Any]:
    run = summary.run
    plain = ("id", "name", "source", "format", "status", "start_time", "end_time", "step_from", "params", "tags")
    return {name: getattr(run, name) for name in plain} | {
        "group": run.group,
        "roles": run.roles,
        "summary": run.summary,
        "media": dict(Counter(one.kind for one in run.media)),
        "artifacts": {mask_text(path): content.size for path, content in run.artifacts.items()},
        "files": [mask_text(file.location) for file in run.files],
        "recipe": summary.recipe,
        "curves": [asdict(curve) for curve in summary.curves],
        "notes": [asdict(note) for note in run.notes],
        "notices": _notices_json(run.notices),
        "explained": [asdict(explanation) for explanation in summary.explained],
        "why": [plan.to_json() for plan in summary.why],
        "grouping": [asdict(one) for one in summary.grouping],
    }


def _notices_json(notices: list[Notice]) -> list[dict[str, Any]]:
    return [
        asdict(notice) | {"pattern": pattern_for(notice.sample) if notice.kind == "unread" and notice.sample else None}
        for notice in mask_notices(notices)
    ]
