"""A small log for each rule on the clock, outcome, notes, params and notices, and for what is not a run."""

from datetime import datetime

import pytest
from text.reading import measured, read

from logbridge import NoCurvesError

LINES = ("step 10 loss 0.91\n", "step 20 loss 0.72\n", "step 30 loss 0.53\n")
TRAINING = "".join(LINES)
MORE = "step 40 loss 0.44\nstep 50 loss 0.35\n"
CRASH = 'Traceback (most recent call last):\n  File "fit.py", line 41, in <module>\n    fit()\n'


def unix(moment):
    return datetime.fromisoformat(moment).timestamp()


@pytest.mark.parametrize(
    ("stamp", "tz", "first"),
    [
        ("2023-03-04 10:0{}:05", None, "2023-03-04 10:00:05+00:00"),
        ("2023-03-04 10:0{}:05,250", None, "2023-03-04 10:00:05.250+00:00"),
        ("[2023/03/04 10:0{}:05]", None, "2023-03-04 10:00:05+00:00"),
        ("[03/24/2023 10:0{}:05 PM]", None, "2023-03-24 22:00:05+00:00"),
        ("03.24.23|10:0{}:05|", None, "2023-03-24 10:00:05+00:00"),
        ("20230304-10:0{}:05", None, "2023-03-04 10:00:05+00:00"),
        ("Sat Mar  4 10:0{}:05 2023", None, "2023-03-04 10:00:05+00:00"),
        ("Sat Mar  4 10:0{}:05 2023\t", None, "2023-03-04 10:00:05+00:00"),
        ("2023-03-04 10:0{}:05", "Asia/Tokyo", "2023-03-04 10:00:05+09:00"),
        ("2023-07-04 10:0{}:05", "America/New_York", "2023-07-04 10:00:05-04:00"),
        ("2023-03-04T10:0{}:05Z", "Asia/Tokyo", "2023-03-04 10:00:05+00:00"),
        ("2023-03-04T10:0{}:05+05:30", "Asia/Tokyo", "2023-03-04 10:00:05+05:30"),
        ("2023-03-04 10:0{}:05 -0800", None, "2023-03-04 10:00:05-08:00"),
        ("2023-03-04 10:0{}:05 UTC", "Asia/Tokyo", "2023-03-04 10:00:05+00:00"),
        # The file was saved on 15 June 2024, at noon.
        ("I0304 10:0{}:05.500000 77 fit.py:9]", None, "2024-03-04 10:00:05.500+00:00"),
        ("[11/20 10:0{}:05]", None, "2023-11-20 10:00:05+00:00"),
        ("[10:0{}:05]", None, "2024-06-15 10:00:05+00:00"),
    ],
)
def test_printed_times_are_kept(stamp, tz, first):
    [run] = read("".join(f"{stamp.format(minute)} {line}" for minute, line in enumerate(LINES)), tz=tz)

    assert (run.series["train/loss"].times - unix(first)).tolist() == [0, 60, 120]
    assert run.start_time == unix(first)


@pytest.mark.parametrize(
    ("preamble", "stamps", "tz", "first"),
    [
        ("", ("12/31 23:59:00", "01/01 00:00:00", "01/01 00:01:00"), None, "2023-12-31 23:59:00+00:00"),
        ("", ("23:59:00", "00:00:00", "00:01:00"), None, "2024-06-14 23:59:00+00:00"),
        (
            "Started 2021-03-04 09:58:00\n",
            ("03/04 10:00:00", "03/04 10:01:00", "03/04 10:02:00"),
            None,
            "2021-03-04 10:00:00+00:00",
        ),
        (
            "",
            ("2023-03-26 01:59:00", "2023-03-26 03:00:00", "2023-03-26 03:01:00"),
            "Europe/Berlin",
            "2023-03-26 01:59:00+01:00",
        ),
    ],
    ids=["new year", "midnight", "the year is in the log", "summer time begins"],
)
def test_the_clock_runs_on(preamble, stamps, tz, first):
    [run] = read(preamble + "".join(f"[{stamp}] {line}" for stamp, line in zip(stamps, LINES, strict=True)), tz=tz)

    assert (run.series["train/loss"].times - unix(first)).tolist() == [0, 60, 120]


def test_no_time_is_invented():
    [run] = read(TRAINING)

    assert run.series["train/loss"].times is None
    assert run.start_time is None


def out_of(total):
    return TRAINING.replace(" loss", f"/{total} loss")


OUTCOMES = {
    "nothing said": (TRAINING, "unknown"),
    "the announced length": (out_of(30), "finished"),
    "within a print of it": (out_of(39), "finished"),
    "short of it": (out_of(100), "incomplete"),
    "short of a setting": ("Namespace(max_steps=100)\n" + TRAINING, "incomplete"),
    "said to be over": (TRAINING + "Training complete.\n", "finished"),
    "stopped early": (out_of(100) + "Early stopping triggered\n", "finished"),
    "an exit code of zero": (TRAINING + "Process finished with exit code 0\n", "finished"),
    "another exit code": (TRAINING + "Process finished with exit code 1\n", "failed"),
    "a length announced on other lines": (
        "".join(f"== step {n}/9 ==\nstep {n} loss 0.{9 - n}5\n" for n in (1, 2, 3)),
        "incomplete",
    ),
    "a caught Ctrl-C": (TRAINING + "Detected Ctrl-C, saving and leaving\n", "incomplete"),
    "stopped by itself": (out_of(100) + "Nothing gained lately, auto-stopping\n", "finished"),
    "stopped for lack of gain": (out_of(100) + "Loss did not improve for 5 epochs. Stopping.\n", "finished"),
    "an early stop that occurred": (out_of(100) + "Early-stopping occurred just now\n", "finished"),
    "a crash": (out_of(100) + CRASH + "ValueError: bad shape\n", "failed"),
    "out of memory": (TRAINING + "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n", "failed"),
    "killed for memory": (TRAINING + "slurmstepd: error: Detected 1 oom-kill event(s) in StepId=7.batch\n", "failed"),
    "a segmentation fault": (TRAINING + "Segmentation fault (core dumped)\n", "failed"),
    "a NaN abort": (TRAINING + "Loss is nan, stopping training\n", "failed"),
    "a crash that is survived": (TRAINING + CRASH + "OSError: busy\n" + MORE, "unknown"),
    "Ctrl-C": (TRAINING + "^C" + CRASH + "KeyboardInterrupt\n", "incomplete"),
    "a signal": (TRAINING + CRASH + "SignalException: Process 812 got signal: 15\n", "incomplete"),
    "a signal on several ranks": (
        TRAINING + 3 * CRASH + 3 * "SignalException: Process 812 got signal: 15\n",
        "incomplete",
    ),
    "a signal to the ranks that outlive a crash": (
        TRAINING + CRASH + "ValueError: bad shape\n" + CRASH + "SignalException: Process 812 got signal: 15\n",
        "failed",
    ),
    "a time limit": (
        TRAINING + "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2024-01-02T03:04:05 DUE TO TIME LIMIT ***\n",
        "incomplete",
    ),
}


@pytest.mark.parametrize(("log", "status"), OUTCOMES.values(), ids=list(OUTCOMES))
def test_only_the_ending_sets_the_status(log, status):
    [run] = read(log)

    assert run.status == status
    assert list(run.series) == ["train/loss"]


def test_each_launch_has_its_own_params_and_status():
    log = f"Namespace(lr=0.5)\n{TRAINING}{CRASH}ValueError: bad shape\nNamespace(lr=0.25)\n{out_of(30)}"

    assert [(run.params, run.status) for run in read(log)] == [({"lr": 0.5}, "failed"), ({"lr": 0.25}, "finished")]


@pytest.mark.parametrize(
    ("then", "kind", "step", "line", "words"),
    [
        ("Saved checkpoint to out/last.pt\n" + MORE, "checkpoint", 30, 4, "out/last.pt"),
        ("Resuming from out/last.pt\n" + MORE, "resume", 30, 4, "out/last.pt"),
        ("step 40 loss nan\nstep 50 loss nan\n", "nonfinite", 40, 4, "train/loss"),
        (CRASH + "ValueError: bad shape\n", "error", 30, 7, "ValueError: bad shape"),
    ],
)
def test_notes(then, kind, step, line, words):
    [run] = read(TRAINING + then)

    [note] = run.notes
    assert (note.kind, note.step, note.line) == (kind, step, line)
    assert words in note.text


@pytest.mark.parametrize("launches", [2, 3])
def test_the_settings_of_launches_that_print_one_row_are_no_curves(launches):
    settings = "Arguments(\nbeta1=0.9,\nlearning_rate=0.001,\nmax_grad_norm=1.0,\nwarmup_steps=0,\n)\n"
    runs = read("".join(f"{settings}train_loss: {loss}, epoch: 0.1\n" for loss in (0.91, 0.72, 0.53)[:launches]))

    assert {name for run in runs for name in measured(run)} == {"train/loss"}
    assert runs[-1].params == {"beta1": 0.9, "learning_rate": 0.001, "max_grad_norm": 1.0, "warmup_steps": 0}


@pytest.mark.parametrize("layout", ["beta1=0.9\n{}", "{}beta1=0.9\n"], ids=["above", "below"])
@pytest.mark.parametrize("rows", [2, 3])
def test_a_setting_beside_each_of_a_few_rows_is_no_curve(layout, rows):
    [run] = read("".join(map(layout.format, LINES[:rows])))

    assert list(run.series) == ["train/loss"]


def test_a_summary_is_not_the_next_launchs_params():
    first = f"Namespace(lr=0.5)\n{TRAINING}best_file: a.pt\n"
    second = first.replace("0.5", "0.6")

    assert [run.params for run in read(first + second)] == [{"lr": 0.5}, {"lr": 0.6}]


def test_a_tables_header_is_no_setting():
    [run] = read("| loss | mse |\n| lr | 0.1 |\n\n\n| step | loss |\n| 1 | 0.91 |\n| 2 | 0.72 |\n| 3 | 0.53 |\n")

    assert run.params == {"loss": "mse", "lr": 0.1}


def test_a_heading_of_settings_is_no_banner():
    [run] = read("test:\n  batch: 8\n  workers: 2\n  crop: 64\n  flip: true\nloss: 0.91\nloss: 0.72\nloss: 0.53\n")

    assert list(run.series) == ["train/loss"]


def test_values_dumped_at_a_nan_abort_are_one_step_on():
    training = TRAINING.replace("\n", " loss_box 0.25\n")
    [run] = read(training + "Loss is nan, stopping training\n{'loss_box': tensor(nan, device='cuda:0')}\n")

    assert measured(run)["train/loss_box"] == {10: 0.25, 20: 0.25, 30: 0.25, 31: "nan"}


FLAT = {"lr": 0.001, "model": "tiny", "amp": True}
NESTED = {"seed": 7, "optim.name": "adam", "optim.betas": [0.9, 0.99]}
PARAMS = {
    "Namespace": ("Namespace(lr=0.001, model='tiny', amp=True, init=None)", {**FLAT, "init": None}),
    "dict": ("config: {'lr': 1e-3, 'model': 'tiny', 'amp': True}", FLAT),
    "nested dict": ("{'seed': 7, 'optim': {'name': 'adam', 'betas': (0.9, 0.99)}}", NESTED),
    "pretty dict": ("{'amp': True,\n 'lr': 0.001,\n 'model': 'tiny'}", FLAT),
    "indented JSON": ('{\n  "lr": 0.001,\n  "model": "tiny",\n  "amp": true\n}', FLAT),
    "dataclass": ("Config(seed=7, optim=Optim(name='adam', betas=[0.9, 0.99]))", NESTED),
    "dataclass over lines": ("Arguments(\nlr=0.001,\nmodel=tiny,\namp=True,\n)", FLAT),
    "YAML": ("seed: 7\noptim:\n  name: adam\n  betas: [0.9, 0.99]", NESTED),
    "YAML list": ("seed: 7\noptim:\n  name: adam\n  betas:\n  - 0.9\n  - 0.99", NESTED),
    "name: value": ("lr: 0.001\nmodel: tiny\namp: True", FLAT),
    "name = value": ("lr = 0.001\nmodel = tiny\namp = True", FLAT),
    "dotted leaders": ("  lr ........ 0.001\n  model ..... tiny\n  amp ....... True", FLAT),
    "flags": ("python fit.py --lr 0.001 --model=tiny --amp", FLAT),
    "behind a logger": ("INFO:root:lr: 0.001\nINFO:root:model: tiny\nINFO:root:amp: True", FLAT),
    "after a warning": ("fit.py:9: UserWarning: old\n  warn(level=2)\n  lr: 0.001\n  model: tiny\n  amp: True", FLAT),
    "a call of dict": ("setup = dict(lr=0.001, model='tiny', amp=True)", FLAT),
    "a group of settings": ("optim = dict(lr=0.5)", {"optim.lr": 0.5}),
    "a group over lines": ("optim = dict(\n    lr=0.5,\n    decay=0.1)", {"optim.lr": 0.5, "optim.decay": 0.1}),
    "commas in a string": ("Namespace(note='a, b=c', lr=0.5)", {"note": "a, b=c", "lr": 0.5}),
    "a box": ("│ lr    │ 0.001 │\n│ model │ tiny  │\n│ amp   │ True  │", FLAT),
    "in brackets": ("Run (lr=0.001, model=tiny, amp=True)", FLAT),
    "thousands": ("steps=2,500, model=tiny", {"steps": 2500, "model": "tiny"}),
    "in a sentence": ("Training the net for 12 epochs", {"epochs": 12}),
    "patience is no length": ("Training stops after no gain for 5 epochs", {}),
    "the shell's remarks": ("nohup: ignoring input", {}),
    "an empty message": ("INFO:root:", {}),
    "a model's printout": ("Net(\n  (fc): Linear(in_features=8, out_features=2, bias=True)\n)", {}),
}


@pytest.mark.parametrize(("preamble", "params"), PARAMS.values(), ids=list(PARAMS))
def test_params(preamble, params):
    [run] = read(f"{preamble}\n{TRAINING}")

    assert run.params == params
    assert measured(run) == {"train/loss": {10: 0.91, 20: 0.72, 30: 0.53}}


@pytest.mark.parametrize("odd", ["@@ 0.{0}7 ~ 1.{0}3", "-> 1.{0}8/0.{0}6", "<<0.{0}5>>"])
def test_recurring_numbers_that_give_no_curve_are_reported(odd):
    [run] = read("".join(f"step {n} loss 0.{99 - n}\n{odd.format(n * 7 % 10)}\n" for n in range(1, 13)))

    assert list(run.series) == ["train/loss"]
    assert [(one.line, one.count, one.sample) for one in run.notices if one.kind == "unread"] == [
        (2, 12, odd.format(7))
    ]


@pytest.mark.parametrize(
    ("log", "kinds"),
    [
        (TRAINING, []),
        (TRAINING + "step 40 loss 0.4", ["dropped"]),
        (TRAINING.replace("step", "[03/04 10:00:00] step"), ["guessed"]),
        (b"caf\xe9\n" + TRAINING.encode(), ["damaged"]),
    ],
    ids=["a plain log", "a cut number", "a missing year", "bytes that are not UTF-8"],
)
def test_what_is_dropped_or_guessed_is_reported(log, kinds):
    [run] = read(log)

    assert [notice.kind for notice in run.notices] == kinds


@pytest.mark.parametrize(
    "line",
    [
        '10.0.0.{n} - - [04/Mar/2023:10:00:0{n} +0000] "GET /item/{n} HTTP/1.1" 200 {n}12',
        "request {n} latency=0.{n}3 queue={n}",
        "64 bytes from 10.0.0.1: icmp_seq={n} ttl=64 time=0.{n}4 ms",
        "Batch {n}/9\nfill: 0.{n}3",
        "Step {n}/9 : RUN make part{n}",
        "tests/test_loss.py::test_case[{n}] PASSED [ {n}0%]",
        "Downloading: {n}0%|██   | {n}.0M/10.0M [00:0{n}<00:09, 1.{n}MB/s]",
        "frame= {n}0 fps=2{n}.5 q=28.0 size= {n}12kB speed=1.{n}x",
        "{n} packets transmitted, {n} received, 0% packet loss, time {n}03ms",
        "Namespace(epochs={n}, lr=0.{n}, loss='mse')",
    ],
)
def test_no_run_without_training(line):
    with pytest.raises(NoCurvesError):
        read("".join(line.format(n=n) + "\n" for n in range(1, 10)))
