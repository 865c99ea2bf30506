"""`--best`: puts each metric's best value and its step in a tracker's table of runs, which shows last values.

`best/val/loss` and `best_step/val/loss` get a point each time that `val/loss` improves. A log that grows therefore only
adds points to them.
"""

from dataclasses import replace

import numpy as np

from logbridge.knowledge.metrics import direction
from logbridge.model.run import Run
from logbridge.model.series import Series

_VALUE, _STEP = "best/", "best_step/"


def with_best(run: Run) -> Run:
    run = without_best(run)
    added = {}
    for name, curve in run.series.items():
        if (better := direction(name)) and _VALUE + name not in run.series:
            costs = np.where(np.isfinite(curve.values), curve.values * (1 if better == "min" else -1), np.inf)
            records = curve.take(costs < np.append(np.inf, np.minimum.accumulate(costs)[:-1]))
            if len(records):
                added[_VALUE + name] = records
                added[_STEP + name] = Series(records.steps, records.steps, records.times)
    return replace(run, series=run.series | added)


def has_best(run: Run) -> bool:
    return any(name.startswith(_STEP) for name in run.series)


def without_best(run: Run) -> Run:
    metrics = [name.removeprefix(_STEP) for name in run.series if name.startswith(_STEP)]
    added = {prefix + name for name in metrics if name in run.series for prefix in (_VALUE, _STEP)}
    return replace(run, series={name: curve for name, curve in run.series.items() if name not in added})
