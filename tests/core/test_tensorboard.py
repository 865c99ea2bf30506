import json
import math
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
from servers import HOST, free_port

import logbridge
from logbridge import Note, Run, Series

START = 1_717_243_200.0
NAMES = ["train/loss", "memory/max_mem_active(gib)", "Acc@1", "验证/损失", "точность", "x" * 300]
HOSTILE = "<script>alert(1)</script>\r# head\n![x](http://127.0.0.1:9/x.png) **bold**"


def awkward_run():
    steps = np.arange(3000) * 7  # crosses the widths of a varint, and TensorBoard's sample size
    series = {name: Series(steps, np.sin(steps + n), START + steps) for n, name in enumerate(NAMES)}
    series["odd"] = Series([0, 5, 2**20, 2**30], [math.nan, math.inf, -math.inf, 0.25], START + np.arange(4))
    series |= {f"wide/{n}": Series([1, 2], [n, -n], [START, START + 1]) for n in range(40)}
    params = {"lr": 0.001, "amp": True, "model": "résnet", "betas": [0.9, 0.99], "resume": None, "seed": 2**60}
    notes = [Note("error", HOSTILE, step=14, line=3)]
    return Run("sweep/one", series, params, {"team": HOSTILE}, notes, "failed")


@contextmanager
def tensorboard(logdir, load_fast):
    port = free_port()
    command = [sys.executable, "-m", "tensorboard.main", "--logdir", logdir, "--host", HOST, "--port", str(port)]
    command += ["--load_fast", load_fast, "--samples_per_plugin", "scalars=1000000", "--reload_interval", "0"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)

    def get(route, **query):
        url = f"http://{HOST}:{port}/data/{route}?{urlencode(query)}"
        with build_opener(ProxyHandler({})).open(url, timeout=60) as reply:
            return json.load(reply)

    try:
        deadline = time.monotonic() + 90
        while not has_loaded(get):
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.2)
        yield get
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def sessions(get):
    request = {"sliceSize": 10, "allowedStatuses": ["STATUS_FAILURE"]}
    return get("plugin/hparams/session_groups", request=json.dumps(request))["sessionGroups"]


def has_loaded(get):
    """Both come after a file's curves."""
    try:
        return bool(sessions(get)) and "logbridge/about" in get("plugin/text/tags").get("long", [])
    except OSError:
        return False


@pytest.fixture(scope="module", params=["true", "false"], ids=["rust-loader", "python-loader"])
def server(request, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs")
    shorter = awkward_run()
    shorter.series = {name: curve.take(slice(2)) for name, curve in shorter.series.items()}
    actions = [
        logbridge.write(run, "tensorboard", out=out).runs[0].outcomes[0].action for run in (shorter, awkward_run())
    ]
    assert actions == ["converted", "extended"]
    logbridge.write(Run("long", {"loss": Series([-5, 2**40], [2, 1])}, status="failed"), "tensorboard", out=out)
    with tensorboard(out, request.param) as get:
        yield get


def test_every_point_arrives_once_with_its_time(server):
    run = awkward_run()
    assert sorted(server("runs")) == ["long", "sweep/one"]
    assert set(server("plugin/scalars/tags")["sweep/one"]) == set(run.series)
    for name, curve in run.series.items():
        times, steps, values = zip(*server("plugin/scalars/scalars", run="sweep/one", tag=name), strict=True)
        assert list(steps) == curve.steps.tolist()
        assert list(times) == curve.times.tolist()
        np.testing.assert_array_equal(np.array([float(value) for value in values]), curve.values.astype(np.float32))


def test_steps_past_32_bits_arrive_and_do_not_break_the_hparams_tab(server):
    assert [point[1:] for point in server("plugin/scalars/scalars", run="long", tag="loss")] == [[-5, 2], [2**40, 1]]
    assert [group["name"] for group in sessions(server)] == ["sweep/one"]


def test_hparams_tab_has_params_status_and_final_values(server):
    (group,) = sessions(server)
    assert group["name"] == "sweep/one"
    expected = {"lr": 0.001, "amp": True, "model": "résnet", "betas": "[0.9, 0.99]"}
    assert group["hparams"] == expected | {"seed": str(2**60)}
    (session,) = group["sessions"]
    assert (session["startTimeSecs"], session["endTimeSecs"]) == (START, START + 2999 * 7)
    finals = {one["name"]["tag"]: one["value"] for one in session["metricValues"]}
    assert finals["Acc@1"] == pytest.approx(math.sin(2999 * 7 + 2))


@pytest.mark.parametrize("tag", ["logbridge/notes", "logbridge/about"])
def test_text_is_shown_and_never_rendered(server, tag):
    (entry,) = server("plugin/text/text", run="sweep/one", tag=tag)
    html = entry["text"]
    assert "&lt;script&gt;" in html and "# head" in html and "**bold**" in html
    assert not any(element in html for element in ("<script", "<img", "<h1", "<strong"))


def test_values_that_float32_changes_visibly_are_reported(tmp_path):
    series = {"tokens": Series([1, 2], [2**24 + 1, 2**30]), "tiny": Series([1], [1e-60]), "loss": Series([1], [0.1])}
    (outcome,) = logbridge.write(Run("a", series), "tensorboard", out=tmp_path).runs[0].outcomes
    (notice,) = [notice for notice in outcome.notices if notice.kind == "rounded"]
    assert "tokens, tiny" in notice.message and "loss" not in notice.message
    assert notice.count == 2


def test_a_curve_cannot_take_the_tag_of_a_summary(tmp_path):
    series = {"logbridge/about": Series([1], [1]), "logbridge/about_": Series([1], [2])}
    (outcome,) = logbridge.write(Run("a", series), "tensorboard", out=tmp_path).runs[0].outcomes
    assert "renamed" in [notice.kind for notice in outcome.notices]
    (run,) = logbridge.read(outcome.location)
    assert {name: curve.values[0] for name, curve in run.series.items()} == {
        "logbridge/about__2": 1,
        "logbridge/about_": 2,
    }
