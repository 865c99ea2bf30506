"""Text that other programs put before, after or around a line's values."""

import pytest
from text.reading import measured, read

from logbridge import NoCurvesError

LOSSES = {"train/loss": {1: 0.9, 2: 0.7, 3: 0.6, 4: 0.5}}


def lines(layout, *more):
    rows = zip(LOSSES["train/loss"].items(), *more, strict=True)
    return "".join(layout.format(*point, *rest) + "\n" for point, *rest in rows)


@pytest.mark.parametrize(
    "warning",
    [
        " || /opt/lib3/crop.py:12: FutureWarning: use size 3",
        "crop.py:12: UserWarning: old",
        r" C:\lib\crop.py:12: UserWarning: old",
        " <string>:3: RuntimeWarning: overflow",
        "WARNING:tensorflow:slow by 0.25",
    ],
)
def test_a_warning_glued_onto_a_line_costs_no_value(warning):
    [run] = read(lines("iter {} || Loss: {}" + warning))

    assert measured(run) == LOSSES


@pytest.mark.parametrize(
    "message",
    [
        "I tensorflow/core/pool.cc:31] Pool: hits=4{0} miss_rate=0.{0}5",
        "2023-03-04 10:00:0{0}.250: W external/xla/cache.cc:7] Cache: hits=4{0} miss_rate=0.{0}5",
        "findfont: score(<Font 'Plain' size=1{0}>) = 1{0}.25",
    ],
)
def test_a_librarys_own_messages_give_nothing(message):
    [run] = read(lines(message + "\nstep {0} loss {1}"))

    assert (measured(run), run.params) == (LOSSES, {})


def test_what_tensorflow_prints_for_a_script_is_read():
    [run] = read(lines("I tensorflow/core/kernels/logging_ops.cc:9] step {} loss {}"))

    assert measured(run) == LOSSES


def test_a_line_too_long_to_read_is_named():
    unbroken = "".join(f"step {n} loss 0.{n} " for n in range(5000)) + "\n"
    [run] = read(lines("step {} loss {}") + unbroken)

    assert [(one.code, one.line) for one in run.notices] == [("overlong-lines", 5)]
    with pytest.raises(NoCurvesError, match="too long to read"):
        read(unbroken)


def test_an_arrow_key_that_the_terminal_echoed_is_no_text():
    [run] = read(lines("{2}step {0} {3}loss {1}", ("", "^[[B^[[B", "", "^[[A"), ("", "", "^[[B", "")))

    assert measured(run) == LOSSES


def test_the_end_of_an_older_redraw_is_no_value():
    [run] = read(lines(" 25%|██  | {}/4 [00:01<00:03, 1.5it/s, loss={}], acc=0.{}5]", (1, 2, 3, 4)))

    assert measured(run) == LOSSES


def test_rows_on_a_bar_keep_their_header_when_it_is_not_printed_again():
    bar = ": 100%|██| 2/2 [00:01<00:00, 2.0it/s]"
    [run] = read("Epoch  loss  Size\n" + lines(f"{{}}/4  {{}}  640{bar}\nClass  P  mAP50  \n"))

    assert measured(run)["train/loss"] == LOSSES["train/loss"]


def test_a_string_that_pprint_wrapped_gives_no_misnamed_values():
    wrapped = """("Scores: {{'val_acc': "\n "0.{2}, 'val_f1': 0.{2}5, 'val_auc': "\n '0.{2}}}')"""
    [run] = read(lines("step {0} loss {1}\n" + wrapped, (1, 2, 3, 4)))

    assert measured(run) == LOSSES


@pytest.mark.parametrize(
    ("layout", "numbers"), [("{2}:[{0}] loss: {1}", (14, 19, 40, 47)), ("{2}:step {0} loss {1}", (10, 20, 30, 40))]
)
def test_the_line_numbers_of_grep_are_no_steps(layout, numbers):
    [run] = read(lines(layout, numbers))

    assert measured(run) == LOSSES


def test_a_step_before_a_colon_is_kept():
    [run] = read(lines("{}0:loss={}"))

    assert list(measured(run)["train/loss"]) == [10, 20, 30, 40]


def test_the_code_that_a_traceback_quotes_gives_no_points():
    steps = "".join(f"step {n} loss {1 / n:.4f}\n" for n in range(1, 30))
    frames = [
        '  File "train.py", line 9, in <module>\n    print(f"step {i} loss {total / i + 0.4:.4f}"); sleep(0.1)\n',
        '  File "train.py", line 19, in fit\n    loss = 0.5 * mse + 0.25 * kl\n',
    ]
    [run] = read(steps + "Traceback (most recent call last):\n" + "".join(frames) + "KeyboardInterrupt\n")
    assert ({name: len(curve) for name, curve in run.series.items()}, run.params) == ({"train/loss": 29}, {})
    assert run.notes[-1].text == "KeyboardInterrupt"
