import pytest

from logbridge import NoCurvesError, Note, ReadOptions, Run, Series, SourceError
from logbridge.transform.corrections import correct


def make_run(**fields):
    series = {
        "train/loss": Series([10, 20, 30, 40], [4, 3, 2, 1], [100, 110, 120, 130]),
        "val/loss": Series([25, 40], [3.5, 1.5]),
        "acc[top1]": Series([10], [0.1]),
        "train/epoch": Series([10, 20, 30, 40], [0.25, 0.5, 0.75, 1]),
    }
    return Run("a", series, notes=[Note("checkpoint", "saved", 20)], step_from="iter", **fields)


def corrected(**options):
    [run] = correct([make_run()], ReadOptions(**options))
    return run


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"include": ("loss",)}, ["train/loss", "val/loss"]),
        ({"include": ("train/*",), "exclude": ("epoch",)}, ["train/loss"]),
        ({"include": ("acc[top1]",)}, ["acc[top1]"]),
        ({"include": ("loss",), "rename": {"val/*": "eval/*", "train/loss": "L"}}, ["L", "eval/loss"]),
        ({"include": ("loss",), "rename": {"val/*": "train/*", "train/*": "val/*"}}, ["val/loss", "train/loss"]),
    ],
)
def test_filters_and_renames(options, names):
    run = corrected(**options)
    assert list(run.series) == names
    assert run.notices[0].kind == "dropped"


def test_a_glob_or_rename_that_matches_nothing_is_reported():
    messages = [notice.message for notice in corrected(exclude=("lss",), rename={"acc": "b"}).notices]
    assert messages == ["no curve matches 'lss'", "no curve to rename is called 'acc'"]


def test_filtering_out_everything_lists_the_curves():
    with pytest.raises(NoCurvesError, match="it has train/loss, val/loss"):
        corrected(include=("nothing",))


def test_two_curves_never_share_a_name():
    with pytest.raises(SourceError, match="both train/loss and val/loss"):
        corrected(rename={"*/loss": "loss"})


def test_scale_and_offset_move_curves_and_notes():
    run = corrected(step_scale=2, step_offset=-5)
    assert (run.series["val/loss"].steps.tolist(), run.notes[0].step) == ([45, 75], 35)
    assert run.step_from == "iter × 2 -5"


def test_an_offset_is_exact_on_steps_past_what_a_float_holds():
    [run] = correct([Run(series={"a": Series([2**60, 2**60 + 1], [1, 2])})], ReadOptions(step_offset=1))
    assert run.series["a"].steps.tolist() == [2**60 + 1, 2**60 + 2]


def test_a_curve_as_the_step_takes_the_value_that_it_had_reached():
    run = corrected(step_from="epoch", step_scale=100)
    assert run.series["train/loss"].steps.tolist() == [25, 50, 75, 100]
    assert run.series["val/loss"].steps.tolist() == [50, 100]


def test_points_that_collide_are_counted():
    run = corrected(step_scale=0.05, include=("*",))
    loss = run.series["train/loss"]
    assert (loss.steps.tolist(), loss.values.tolist(), loss.times.tolist()) == ([1, 2], [3, 1], [110, 130])
    assert [(notice.kind, notice.count) for notice in run.notices] == [("dropped", 4)]
    assert "--step-scale" in run.notices[0].message


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"step_from": "tokens"}, "names no counter or curve"),
        ({"step_from": "val/loss"}, "does not keep rising"),
        ({"step_scale": 1e30}, "too large"),
    ],
)
def test_impossible_steps_are_refused(options, complaint):
    with pytest.raises(SourceError, match=complaint):
        corrected(**options)


def test_a_start_time_moves_the_whole_clock_and_leaves_the_original_alone():
    runs = [make_run(start_time=90, end_time=130), make_run(start_time=200), Run(series={"a": Series([1], [1])})]
    first, second, untimed = correct(runs, ReadOptions(start_time=1000))
    assert (first.start_time, first.end_time, second.start_time, untimed.start_time) == (1000, 1040, 1110, 1000)
    assert (first.series["train/loss"].times[0], runs[0].series["train/loss"].times[0]) == (1010, 100)
