"""Prepares plans for `inspect --why`: leaves out unused numbers that occur once, and masks credentials."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

from logbridge.model.plan import ColumnDecision, Grouping, Plan
from logbridge.model.run import Run
from logbridge.sources.layout import is_settings, path_of
from logbridge.transform.credentials import is_secret
from logbridge.transform.masking import Masker, mask_text

NO_PLAN = "a tracker's own record, or a file like one, states its curves and steps, so nothing had to be decided"


@dataclass(frozen=True)
class FilePlan:
    """The decisions that were made in reading one file."""

    file: str
    plan: Plan | None
    """None for a tracker's own record, which is taken as it stands."""

    def to_json(self) -> dict[str, Any]:
        return {"file": self.file, "note": None if self.plan else NO_PLAN, **asdict(self.plan or Plan())}


def plans_of(run: Run) -> list[FilePlan]:
    """Return a plan for each of the run's files, except files such as `config.yaml`."""
    logs = [file for file in run.files if file is run.files[0] or not is_settings(path_of(file))]
    return shown_plans((file.location, run.plans.get(file.location)) for file in logs)


def groupings_of(run: Run) -> list[Grouping]:
    """Return why the run's files were joined, or kept apart from others, in the form that is safe to show."""
    return [replace(one, file=mask_text(one.file)) for one in run.groupings]


def shown_plans(plans: Iterable[tuple[str, Plan | None]]) -> list[FilePlan]:
    """Return plans, given with their files, in the form that is safe to show."""
    return [FilePlan(mask_text(location), plan and _shown(plan)) for location, plan in plans]


def _shown(plan: Plan) -> Plan:
    mask = Masker().value
    columns = [_masked(column) for column in plan.columns if column.rows > 1 or column.curves]
    resets = [replace(reset, counter=mask(reset.counter), evidence=mask(reset.evidence)) for reset in plan.resets]
    return replace(plan, columns=columns, resets=resets)


def _masked(column: ColumnDecision) -> ColumnDecision:
    mask = Masker().value
    return replace(
        column,
        name=mask(column.name),
        reason=mask(column.reason),
        # The measurements of `password=804512` may quote its value.
        evidence={} if is_secret(column.name, "804512") else mask(column.evidence),
        sample=mask(column.sample),
        curves=tuple(map(mask, column.curves)),
    )
