"""Every log in `styles/` must give exactly what the JSON file beside it holds. `--update-goldens` rewrites those."""

import json
from pathlib import Path

import pytest

import logbridge
from logbridge.model.events import strict

LOGS = sorted((Path(__file__).parent / "styles").glob("*.log"))


def described(run):
    curves = {
        name: {"role": run.roles[name], "steps": curve.steps.tolist(), "values": curve.values.tolist()}
        for name, curve in run.series.items()
    }
    return strict({"status": run.status, "step_from": run.step_from, "params": run.params, "curves": curves})


def layout(value, depth=0):
    """JSON with a line for each param and curve, so that a diff shows which one changed."""
    if depth > 2 or not value or not isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    keys = [f"{layout(key)}: " for key in value] if isinstance(value, dict) else [""] * len(value)
    items = value.values() if isinstance(value, dict) else value
    lines = ",\n".join(" " * (depth + 1) + key + layout(item, depth + 1) for key, item in zip(keys, items, strict=True))
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    return f"{opening}\n{lines}\n{' ' * depth}{closing}"


def output_of(log):
    try:
        return layout([described(run) for run in logbridge.read(log)]) + "\n"
    except logbridge.NoCurvesError:
        return "[]\n"


@pytest.mark.parametrize("log", LOGS, ids=lambda log: log.stem)
def test_a_sample_gives_its_golden_output(log, request):
    golden = log.with_suffix(".json")
    if request.config.getoption("--update-goldens"):
        golden.write_text(output_of(log), encoding="utf-8")

    assert output_of(log) == golden.read_text(encoding="utf-8")
