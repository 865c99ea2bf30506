"""A small log for each rule on names, splits, steps, restarts and repeats."""

import pytest
from text.reading import curves, measured, read

A, B, C = (0.91, 0.72, 0.53), (0.24, 0.45, 0.66), (0.87, 0.78, 0.69)


def thrice(template):
    """Three rounds of the template, in which `n` counts from 1 and `a`, `b` and `c` go through A, B and C."""
    rounds = enumerate(zip(A, B, C, strict=True), 1)
    return "".join(template.format(n=n, a=a, b=b, c=c) + "\n" for n, (a, b, c) in rounds)


def at(values, *steps):
    return dict(zip(steps or range(1, len(values) + 1), values, strict=True))


def table(cases):
    return pytest.mark.parametrize(("log", "expected"), cases.values(), ids=list(cases))


NAMES = {
    "spaces and capitals": ("Step {n} Grad Norm: {a} Loss: {b}", {"grad_norm": A, "train/loss": B}),
    "acronyms": ("step {n} loss {a} PSNR {b} mIoU {c}", {"train/loss": A, "PSNR": B, "mIoU": C}),
    "digits in names": ("step {n} val top1 {a} mAP@0.5 {b} f1 {c}", {"val/top1": A, "val/mAP@0.5": B, "val/f1": C}),
    "another script": ("step {n} loss {a} Температура {b}", {"train/loss": A, "температура": B}),
    "a unit": ("step {n} loss {a} peak {b}GB", {"train/loss": A, "peak_gb": B}),
    "a unit alone": ("step {n} loss={a} {b}s/step", {"train/loss": A, "s_per_step": B}),
    "a percentage": ("step {n} val acc {n}2.5%", {"val/acc": (12.5, 22.5, 32.5)}),
    "a count with its percentage": (
        "Epoch {n} test loss: {a}, accuracy: {n}03/1000 ({n}0%)",
        {"test/loss": A, "test/accuracy": (10, 20, 30)},
    ),
    "a meter": ("step {n} loss {a} ({b})", {"train/loss": A, "train/loss_avg": B}),
    "a spread": ("epoch {n} val acc {a} ± {b}", {"val/acc": A, "val/acc_std": B}),
    "prose": ("At step {n} the loss is {a}", {"train/loss": A}),
    "value before name": ("step {n}: {a} loss, {b} acc", {"train/loss": A, "train/acc": B}),
    "glued pairs": ("step:{n}loss:{a}acc:{b}", {"train/loss": A, "train/acc": B}),
    "tensors": ("step {n} loss tensor({a}, device='cuda:0')", {"train/loss": A}),
    "a dict": ("{{'step': {n}, 'loss': '{a}', 'val_loss': {b}}}", {"train/loss": A, "val/loss": B}),
    "a leading word parts a clash": (
        "generator | step {n} | loss {a}\ncritic | step {n} | loss {b}",
        {"train/generator/loss": A, "train/critic/loss": B},
    ),
    "numbered parts on one line": (
        "step {n} loss {a} head 0 = {b} head 1 = {c}",
        {"train/loss": A, "head_0": B, "head_1": C},
    ),
    "a cutoff after a remark": ("epoch {n} val recall (all_items) @ 5: {a}", {"val/recall@5_all_items": A}),
    "no values from a model's name": ("step {n} loss {a} | net tiny-drop_0.25-width_1.5-v2", {"train/loss": A}),
    "a schedule after a best score": (
        "episode {n} reward {a} best reward 0.91 epsilon {a}",
        {"reward": A, "epsilon": A},
    ),
    "pipes between groups of columns": (
        "step | loss   acc | lr\n{n} | {a} {b} | {c}  (2{n}.5s)",
        {"train/loss": A, "train/acc": B, "lr": C},
    ),
    "no full stop": ("step | loss | acc.\n{n} | {a} | {b}", {"train/loss": A, "train/acc": B}),
    "a clash on one line": ("step {n} loss {a} loss {b}", {"train/loss": A, "train/loss_2": B}),
    "no time left": ("step {n}/3 loss {a} eta 0:0{n}:15", {"train/loss": A}),
    "no length of a batch": ("step {n} (batches of 488) loss {a}", {"train/loss": A}),
    "a named count": ("step {n} loss {a} skipped 1{n}", {"train/loss": A, "skipped": (11, 12, 13)}),
    "no echo": ("epoch {n} val acc {b} best acc {b}", {"val/acc": B}),
    "a time is no counter": ("epoch {n} loss {a} step time {n}", {"train/loss": A, "step_time": (1, 2, 3)}),
    "parts under a heading": (
        "step {n}\nLOSS -- rec: {a}, reg: {b}",
        {"train/loss_rec": A, "train/loss_reg": B},
    ),
    "a second number goes with the name before it": (
        "step {n} loss: {a} grad: {b} {c}",
        {"train/loss": A, "grad": B, "grad_2": C},
    ),
    "a block that opens with an unknown word": ("Epoch {n}\nzeta {a}\nloss {b}", {"zeta": A, "train/loss": B}),
    "a notebook's padded prefix": ("{n}1.5s \t{n}7\tepoch {n} loss {a}", {"train/loss": A}),
    "the number of a client": ("round {n} loss {a}\nclient {n}.0", {"train/loss": A}),
    "whole rewards": ("round {n} reward: {n}5", {"reward": (15, 25, 35)}),
    "no file's name as a heading": (
        "step {n} loss {a}\nReading north.csv\nval acc {b}\nReading south.csv\nval acc {c}",
        {"train/loss": A, "val/acc": B, "val/acc_2": C},
    ),
    "an echo that is the only source": ("epoch {n} loss {a} best acc {b}", {"train/loss": A, "train/best_acc": B}),
}
SPLITS = {
    **{
        word: (f"epoch {{n}} loss {{a}} {word} loss {{b}}", {"train/loss": A, f"{split}/loss": B})
        for split, words in {"val": "val valid vali Validation dev cv 验证", "test": "test", "eval": "eval"}.items()
        for word in words.split()
    },
    "in the key": (
        "epoch {n} train_loss={a} loss_val={b} test/loss={c}",
        {"train/loss": A, "val/loss": B, "test/loss": C},
    ),
    "on the line": ("[train] epoch {n} loss {a}\n[valid] epoch {n} loss {b}", {"train/loss": A, "val/loss": B}),
    "carried rightwards": (
        "Epoch {n} Loss: {a}, Val Loss: {b}, Acc: {c}",
        {"train/loss": A, "val/loss": B, "val/acc": C},
    ),
    "on a line that is only evaluation's": (
        "epoch {n} train_loss {a}\nepoch {n} val_loss {b} acc {c}",
        {"train/loss": A, "val/loss": B, "val/acc": C},
    ),
    "but not beside an unmarked loss": (
        "epoch {n} loss {a} val_loss {b} acc {c}",
        {"train/loss": A, "val/loss": B, "train/acc": C},
    ),
    "misspelt": ("epoch {n} trian loss {a} vaild loss {b}", {"train/loss": A, "val/loss": B}),
    "not to a learning rate": ("Epoch {n} Val Loss: {a}, lr: {b}", {"val/loss": A, "lr": B}),
    "banners": ("Epoch {n}\nTraining\nloss: {a}\nValidation\nloss: {b}", {"train/loss": A, "val/loss": B}),
    "a banner ends with the epoch": ("Epoch {n}\nloss: {a}\nValidating...\nacc: {b}", {"train/loss": A, "val/acc": B}),
    "a banner ends at a training line": (
        "step {n} loss {a} lr {c}\nRunning validation\naccuracy: {b}",
        {"train/loss": A, "lr": C, "val/accuracy": B},
    ),
    "the training loss again, under a banner": (
        "Epoch {n} Loss: {a}\nEvaluating...\nLoss: {a}\nacc: {b}",
        {"train/loss": A, "eval/acc": B},
    ),
    "a line under each split's loss": (
        "Epoch {n}\ntrain loss: {a}\n  acc: {b}\nvalid loss: {b}\n  acc: {c}",
        {"train/loss": A, "train/acc": B, "val/loss": B, "val/acc": C},
    ),
    "a key beats a banner": ("Epoch {n}\nValidation\ntrain_loss: {a} test_acc: {b}", {"train/loss": A, "test/acc": B}),
    "a block's first value follows the last block's evaluation": (
        "zeta: {a}\nloss: {b}\nval_loss: {c}",
        {"zeta": A, "train/loss": B, "val/loss": C},
    ),
    "dev beside validation": (
        "epoch {n} loss {a}\n[dev] acc {b}\n[validation] acc {c}",
        {"train/loss": A, "val/dev/acc": B, "val/acc": C},
    ),
    "between a bare step and a bare value": ("{n} train {a}\n{n} test {b}", {"train/value": A, "test/value": B}),
    "a name that is taken": ("step {n} train_loss {a} loss {b}", {"train/loss": A, "loss": B}),
    "detection scores": ("epoch {n} loss {a}\nmAP: {b}", {"train/loss": A, "val/mAP": B}),
    "a heading above results": ("Epoch {n}\nTRAIN:\nloss: {a}\nTest:\nloss: {b}", {"train/loss": A, "test/loss": B}),
    "the lengths of the splits speak for no value": (
        "Epoch {n}/3 Train steps: 1 Val steps: 1 loss: {a} val_loss: {b}",
        {"train/loss": A, "val/loss": B},
    ),
    "an unknown name with a twin": (
        "epoch {n} loss {a} zeta {b} val_zeta {c}",
        {"train/loss": A, "train/zeta": B, "val/zeta": C},
    ),
    "a split word inside a word": (
        "step {n} loss {a} interval {b} latest {c}",
        {"train/loss": A, "interval": B, "latest": C},
    ),
}


@table({**NAMES, **SPLITS})
def test_names_and_splits(log, expected):
    [run] = read(thrice(log))

    assert measured(run) == {name: at(values) for name, values in expected.items()}


def test_a_column_states_the_split():
    [run] = read("epoch split loss\n" + thrice("{n} train {a}\n{n} val {b}"))

    assert measured(run) == {"train/loss": at(A), "val/loss": at(B)}


def test_a_class_called_train_is_no_split():
    report = (
        "class   precision  recall\nbus     0.61  0.52\ncar     0.72  0.43\ntrain   0.83  0.34\nvan     0.64  0.55\n"
    )
    [run] = read(thrice("step {n} loss {a}") + report)

    assert measured(run) == {"train/loss": at(A)}


def test_printed_names_take_no_split():
    [run] = read(thrice("step {n} loss {a} val_loss {b}"), names="printed")

    assert curves(run) == {"loss": at(A), "val_loss": at(B)}


def test_hugging_face_history_is_named_as_its_integrations_do():
    history = "{{'loss': {a}, 'learning_rate': {c}, 'epoch': {n}.0}}\n{{'eval_loss': {b}, 'epoch': {n}.0}}"
    [run] = read(thrice(history))

    assert {"train/loss", "train/learning_rate", "eval/loss"} == set(measured(run))


INTERLEAVED = (A[0], B[0], A[1], B[1], A[2], B[2])
STEPS = {
    "a global step comes first": (
        thrice("epoch {n} batch 1/2 global_step {n}10 loss {a}\nepoch {n} batch 2/2 global_step {n}20 loss {b}"),
        {"train/loss": at(INTERLEAVED, 110, 120, 210, 220, 310, 320)},
    ),
    "an epoch is its announced batches": (
        thrice("epoch {n} batch 10/25 loss {a}\nepoch {n} batch 20/25 loss {b}"),
        {"train/loss": at(INTERLEAVED, 10, 20, 35, 45, 60, 70)},
    ),
    "or its highest count": (
        thrice("epoch {n} batch 10 loss {a}\nepoch {n} batch 20 loss {b}"),
        {"train/loss": at(INTERLEAVED, 10, 20, 30, 40, 50, 60)},
    ),
    "a step that starts again each epoch": (
        thrice("epoch {n} step 10 loss {a}\nepoch {n} step 20 loss {b}"),
        {"train/loss": at(INTERLEAVED, 10, 20, 30, 40, 50, 60)},
    ),
    "unnamed nested counters": (
        thrice("[{n}/3][10/20] loss {a}\n[{n}/3][20/20] loss {b}"),
        {"train/loss": at(INTERLEAVED, 10, 20, 30, 40, 50, 60)},
    ),
    "an excerpt that begins and ends between headings": (
        thrice("loss: {a}\nEpoch 2{n}/50"),
        {"train/loss": at(A, 20, 21, 22)},
    ),
    "the ordinal": (thrice("loss: {a}"), {"train/loss": at(A)}),
    "a counter after the values": (thrice("loss {a} at iteration {n}00"), {"train/loss": at(A, 100, 200, 300)}),
    "in brackets, like a bar's clock": (thrice("loss={a} step [{n}/3]"), {"train/loss": at(A)}),
    "a padded value after the counters": (thrice("[1/1] [{n}/3] loss     {a}"), {"train/loss": at(A)}),
    "a counter on an earlier line": (thrice("--- step {n}0 ---\nloss: {a}"), {"train/loss": at(A, 10, 20, 30)}),
    "thousands": (thrice("step {n},000 loss {a}"), {"train/loss": at(A, 1000, 2000, 3000)}),
    "a value with no counter": (
        thrice("step {n}0 loss {a}\nval loss {b}"),
        {"train/loss": at(A, 10, 20, 30), "val/loss": at(B, 10, 20, 30)},
    ),
    "a summary takes _epoch, on the same axis": (
        thrice("epoch {n} batch 1/2 loss {a}\nepoch {n} batch 2/2 loss {b}\nepoch {n} done: loss {c}"),
        {"train/loss": at(INTERLEAVED), "train/loss_epoch": at(C, 2, 4, 6)},
    ),
    "an evaluation gives its last line": (
        thrice("step {n}0 loss {a}\nval [1/2] loss {c}\nval [2/2] loss {b}"),
        {"train/loss": at(A, 10, 20, 30), "val/loss": at(B, 10, 20, 30)},
    ),
    "or its summary": (
        thrice("step {n}0 loss {a}\nval [1/2] loss {a}\nval [2/2] loss {b}\nval result: loss {c}"),
        {"train/loss": at(A, 10, 20, 30), "val/loss": at(C, 10, 20, 30)},
    ),
    "a shorter loop after each epoch is an evaluation": (
        thrice("Epoch {n}\n[2/4] loss {a}\n[4/4] loss {b}\n[1/2] loss {a}\n[2/2] loss {c}"),
        {"train/loss": at(INTERLEAVED, 2, 4, 6, 8, 10, 12), "eval/loss": at(C, 4, 8, 12)},
    ),
    "so is one after training": (
        thrice("Epoch {n}/3\n40/40 [====] - loss: {a}") + "9/9 [====] - loss: 0.35\n",
        {"train/loss": at(A), "eval/loss": {3: 0.35}},
    ),
    "with no bar drawn": (
        thrice("Epoch {n}/3\n40/40 - 2s - loss: {a}\nEpoch {n}: saving") + "9/9 - 1s - loss: 0.35\n",
        {"time_s": at((2, 2, 2)), "train/loss": at(A), "eval/loss": {3: 0.35}},
    ),
    "one epoch at a time, in a loop": (thrice("Epoch 1/1\n40/40 [====] - 2s - loss: {a}"), {"train/loss": at(A)}),
    "one training line beside results that recur": (
        "step 1 loss 0.95 lr 0.1\n" + thrice("step {n}0 val acc {b}"),
        {"train/loss": {1: 0.95}, "lr": {1: 0.1}, "val/acc": at(B, 10, 20, 30)},
    ),
    "a closing result in a few words": (
        thrice("step {n} loss {a}") + "accuracy 0.82\n",
        {"train/loss": at(A), "accuracy": {3: 0.82}},
    ),
    "one summary of several passes": (
        thrice(
            "step {n}0 loss {a}\n"
            + "".join(f"val [1/2] loss {{a}}\nval [2/2] loss 0.{k}{{n}}\n" for k in "123")
            + "val result: loss {c}"
        ),
        {"train/loss": at(A, 10, 20, 30), "val/loss": at(C, 10, 20, 30)},
    ),
    "evaluations at two epochs between training lines": (
        thrice("loss {a} epoch {n}.1\nloss {a}5 epoch {n}.2\neval_loss {b} epoch {n}.5\neval_loss {c} epoch {n}.9"),
        {
            "train/loss": at((0.91, 0.915, 0.72, 0.725, 0.53, 0.535)),
            "eval/loss": at((0.24, 0.87, 0.45, 0.78, 0.66, 0.69), 2, 3, 4, 5, 6, 7),
        },
    ),
    "a closing loss claims no split": (
        thrice("step {n} loss {a}") + "Training finished.\nscore: {'loss': 0.35}\n",
        {"train/loss": at(A), "loss_final": {3: 0.35}},
    ),
    "a warm-up with a counter of its own": (
        thrice("warmup iter {n}00 rec_loss {a}") + "".join(f"epoch {n} loss 0.{9 - n}5\n" for n in range(1, 6)),
        {"train/rec_loss": at(A, 100, 200, 300), "train/loss": at((0.85, 0.75, 0.65, 0.55, 0.45))},
    ),
    "a batch's heading under an epoch's": (
        thrice("Epoch {n}\nBatch 10\nloss: {a}\nBatch 20\nloss: {b}"),
        {"train/loss": at(INTERLEAVED, 10, 20, 30, 40, 50, 60)},
    ),
    "prints that come after the bar has ended": (
        "".join(f"\r{n}0%|█ | {n}0/60 [00:0{n}<00:09, loss=0.{9 - n}5]" for n in range(1, 7))
        + "\n[ITER 20] test psnr 21.5\n[ITER 60] test psnr 24.5\n",
        {
            "train/loss": at((0.85, 0.75, 0.65, 0.55, 0.45, 0.35), *range(10, 70, 10)),
            "test/psnr": {20: 21.5, 60: 24.5},
        },
    ),
    "a table with rows that lack the counter": (
        "Epoch  loss  acc\n" + thrice("{n}  {a}  {b}\nall  {c}  {c}"),
        {"train/loss": at(A), "train/acc": at(B)},
    ),
    "a printed history": (
        f"{ {'loss': list(A), 'val_loss': list(B)} }\n",
        {"train/loss": at(A), "val/loss": at(B)},
    ),
    "prints that lack their line ends": (
        thrice("step {n}0 loss {a}step {n}5 loss {b}"),
        {"train/loss": at(INTERLEAVED, 10, 15, 20, 25, 30, 35)},
    ),
    "inferred steps that collide": (
        thrice("Epoch {n}\nloss: {a}\nloss: {b}"),
        {"train/loss": at(INTERLEAVED)},
    ),
}
LOSS = "step {n} loss {a}"
REPEATS = {
    "the last print counts": (thrice("step {n} loss {b}\nstep {n} loss {a}"), {"train/loss": at(A)}),
    "the last redraw counts": (thrice("step {n} loss {b}\rstep {n} loss {a}"), {"train/loss": at(A)}),
    "backspaces": (thrice("step {n} loss {b}" + "\b" * 16 + LOSS), {"train/loss": at(A)}),
    "a print glued to a bar": (
        thrice("\r {n}0%|██        | {n}/10 [00:0{n}<00:07]step {n} loss {a}"),
        {"train/loss": at(A)},
    ),
    "a stale evaluation on a bar": (
        thrice(
            "\rEpoch {n}:  50%|█ | 1/2 [00:01<00:01, loss={a}, val_loss={c}]"
            "\rEpoch {n}: 100%|██| 2/2 [00:02<00:00, loss={b}, val_loss={c}]"
        ),
        {"train/loss": at(INTERLEAVED), "val/loss": at(C, 1, 3, 5)},
    ),
    "a remark that repeats one value": (
        thrice("epoch {n} loss {a} val_loss {b}") + "val_loss verbessert: 0.66\n",
        {"train/loss": at(A), "val/loss": at(B)},
    ),
    "values that are set before the count moves on": (
        thrice(
            "\rloss {a}:   0%|  | 0/2 [00:00<?]\rloss {a}:  50%|█ | 1/2 [00:01<00:01]"
            "\rloss {b}:  50%|█ | 1/2 [00:01<00:01]\rloss {b}: 100%|██| 2/2 [00:02<00:00]"
        ),
        {"train/loss": at(INTERLEAVED, *range(6))},
    ),
    "a checkpoint's name": (
        thrice("epoch {n} loss {a}\nsaving to net_epoch-0{n}_val_loss-{b}.h5"),
        {"train/loss": at(A)},
    ),
    "a copy with fewer decimals": (
        thrice("step {n} loss {a}2 lr 0.1\nsummary of step {n}: loss={a}18"),
        {"train/loss": at((0.9118, 0.7218, 0.5318)), "lr": at((0.1, 0.1, 0.1))},
    ),
    "a remark on the best checkpoint": (
        thrice(
            "epoch {n} loss {a} val acc {b}\nKept the best checkpoint with {b} acc at {n} epoch in top_epoch_{n}.pth"
        ),
        {"train/loss": at(A), "val/acc": at(B)},
    ),
    "ranks that agree": (thrice(f"[rank0]: {LOSS}\n[rank1]: {LOSS}"), {"train/loss": at(A)}),
    "unmarked ranks that agree": (thrice(f"{LOSS}\n{LOSS}"), {"train/loss": at(A)}),
    "ranks that differ": (
        thrice("[rank3]: step {n} loss {b}\n[rank2]: " + LOSS),
        {"train/loss": at(A), "rank3/train/loss": at(B)},
    ),
    "ranks that differ under banners": (
        thrice(
            "Training\n[rank0]: step {n} loss {a}\n[rank1]: step {n} loss {b}\n"
            "Validation\n[rank0]: step {n} loss {c}\n[rank1]: step {n} loss {a}"
        ),
        {"train/loss": at(A), "rank1/train/loss": at(B), "val/loss": at(C), "rank1/val/loss": at(A)},
    ),
    "a file that stops inside a number": (thrice(LOSS) + "step 4 loss 0.4", {"train/loss": at(A)}),
    "or inside the percentage of a ratio": (
        thrice("step {n} acc {n}0/50 ({n}5%)") + "step 4 acc 40/50 (4",
        {"train/acc": at((15, 25, 35))},
    ),
    "a file that stops after a number": (thrice(LOSS) + "step 4 loss 0.41", {"train/loss": at((*A, 0.41))}),
    "values that are not finite": (
        thrice(LOSS) + "step 4 loss inf\nstep 5 loss -inf\nstep 6 loss NaN\n",
        {"train/loss": at((*A, float("inf"), float("-inf"), "nan"))},
    ),
}


@table({**STEPS, **REPEATS})
def test_steps_and_repeats(log, expected):
    [run] = read(log)

    assert measured(run) == expected


def test_an_announced_number_of_epochs_is_no_curve():
    [run] = read("num_epoch: 3\n" + thrice("step {n} loss {a}"))

    assert (list(run.series), run.params) == (["train/loss"], {"num_epoch": 3})


def test_the_epoch_is_a_curve():
    [run] = read(thrice("epoch {n} step {n}00 loss {a}"))

    assert curves(run)["epoch"] == {100: 1, 200: 2, 300: 3}


FIRST, SECOND = thrice("epoch {n} loss {a}"), thrice("epoch {n} loss {b}")
RESTARTS = {
    "a return to the start": (FIRST + SECOND, [{"train/loss": at(A)}, {"train/loss": at(B)}]),
    "folds": (f"Fold 1\n{FIRST}Fold 2\n{SECOND}", [{"train/loss": at(A)}, {"train/loss": at(B)}]),
    "a launch that never trains": (f"Namespace(lr=0.1)\nKilled\nNamespace(lr=0.2)\n{FIRST}", [{"train/loss": at(A)}]),
    "a best iteration": (FIRST + "Best iteration: epoch 1 loss 0.91\n", [{"train/loss": at(A)}]),
    "the best row, printed again": (
        thrice("[{n}0] valid l2 loss: {a}") + "Early stopping, best iteration is:\n[17] valid l2 loss: 0.52\n",
        [{"val/l2_loss": at(A, 10, 20, 30)}],
    ),
    "a relaunch straight after an evaluation": (
        2 * thrice("step {n}0 loss {a}\nstep {n}5 loss {b}\nstep {n}5 val_loss {c}"),
        2 * [{"train/loss": at(INTERLEAVED, 10, 15, 20, 25, 30, 35), "val/loss": at(C, 15, 25, 35)}],
    ),
    "a finished run is not resumed": (
        FIRST + "Training finished.\nepoch 2 loss 0.45\nepoch 3 loss 0.66\n",
        [{"train/loss": at(A)}, {"train/loss": at(B[1:], 2, 3)}],
    ),
    "unless the log says so": (
        FIRST + "Training finished.\nResuming from a.pt\nepoch 2 loss 0.45\nepoch 3 loss 0.66\n",
        [{"train/loss": at((0.91, 0.45, 0.66)), "superseded/1/train/loss": {2: 0.72, 3: 0.53}}],
    ),
    "a short second run": (
        FIRST + "epoch 1 loss 0.24\nepoch 2 loss 0.45\n",
        [{"train/loss": at(A)}, {"train/loss": at(B[:2])}],
    ),
    "a replayed summary": (FIRST + "Summary of the run:\n" + FIRST, [{"train/loss": at(A)}]),
    "a fall part of the way": (
        FIRST + "epoch 2 loss 0.71\nepoch 3 loss 0.52\nepoch 4 loss 0.43\n",
        [{"train/loss": at((0.91, 0.71, 0.52, 0.43)), "superseded/1/train/loss": {2: 0.72, 3: 0.53}}],
    ),
    "two resumes": (
        FIRST + "epoch 2 loss 0.71\nepoch 3 loss 0.52\nepoch 4 loss 0.43\nepoch 3 loss 0.51\nepoch 4 loss 0.42\n",
        [
            {
                "train/loss": at((0.91, 0.71, 0.51, 0.42)),
                "superseded/1/train/loss": {2: 0.72, 3: 0.53},
                "superseded/2/train/loss": {3: 0.52, 4: 0.43},
            }
        ],
    ),
    "a log that starts in the midst of a run": (
        thrice("epoch 4{n} loss {a}") + thrice("epoch 4{n} loss {b}"),
        [{"train/loss": at(B, 41, 42, 43), "superseded/1/train/loss": at(A, 41, 42, 43)}],
    ),
    "or at a late step": (
        "Namespace(lr=0.1, seed=3)\nResuming from a.pt\n"
        + thrice("step 900{n}0 loss {a}")
        + "Namespace(lr=0.1, seed=3)\nResuming from a.pt\n"
        + thrice("step 900{n}0 loss {b}"),
        [{"train/loss": at(B, 90010, 90020, 90030), "superseded/1/train/loss": at(A, 90010, 90020, 90030)}],
    ),
    "a launch that stops in its first epoch": (
        f"Reading the shards\nepoch 1 loss 0.95\nReading the shards\n{FIRST}",
        [{"train/loss": {1: 0.95}}, {"train/loss": at(A)}],
    ),
    "a report that reads like settings": (
        "".join(f"games:{n % 7}, moves:{n % 5}\nnotes: kept\nloss:0.{2000 - n}\n" for n in range(1000)),
        [{"train/loss": {n + 1: float(f"0.{2000 - n}") for n in range(1000)}}],
    ),
    "a launch that prints less often": (
        "".join(f"step {n}0 loss 0.{100 - n}\n" for n in range(1, 10)) + "step 25 loss 0.98\nstep 50 loss 0.96\n",
        [{"train/loss": {10 * n: (100 - n) / 100 for n in range(1, 10)}}, {"train/loss": {25: 0.98, 50: 0.96}}],
    ),
    "results before the first step are no settings": (
        "".join(
            f"dice: 0.{k}5\niou: 0.{k}1\n" + "".join(f"patch {n}/5 loss 0.{99 - 5 * k - n}\n" for n in range(1, 6))
            for k in (1, 2, 3)
        ),
        [
            {
                "dice": {0: 0.15, 5: 0.25, 10: 0.35},
                "iou": {0: 0.11, 5: 0.21, 10: 0.31},
                "train/loss": {n: (94 - n) / 100 for n in range(1, 16)},
            }
        ],
    ),
    "a requeued job": (
        f"Namespace(lr=0.1)\n{FIRST}Namespace(lr=0.1)\nepoch 4 loss 0.44\nepoch 5 loss 0.35\n",
        [{"train/loss": at((*A, 0.44, 0.35))}],
    ),
}


@table(RESTARTS)
def test_restarts(log, expected):
    assert [measured(run) for run in read(log)] == expected


def test_single_run_keeps_every_launch_in_one():
    [run] = read(FIRST + SECOND, single_run=True)

    assert sorted(value for points in measured(run).values() for value in points.values()) == sorted(A + B)


def test_a_point_knows_its_line_as_grep_counts():
    [run] = read("starting\r...\n\n" + thrice("step {n} loss {a}\nsome\fwords\u2028more"))

    assert run.series["train/loss"].lines.tolist() == [3, 5, 7]


def test_a_cost_before_an_evaluations_values_is_trainings():
    weights = "".join(f"avg_grad=0.{k}{{n}} max_grad=1.{k}{{n}}\n" for k in range(1, 5))
    [run] = read(thrice("Batch={n}00 AvgCost={a} Eval: error={b}\n" + weights))

    assert measured(run)["AvgCost"] == at(A, 100, 200, 300)


@pytest.mark.parametrize("copy", ["step {n} done, loss {a}", "train loss: {a}", "step {n} loss {a} lr 0.1"])
@pytest.mark.parametrize("order", [1, -1], ids=["after", "before"])
def test_a_rounded_copy_gives_way_to_the_precise_value(copy, order):
    lines = ["step {n} loss 1.{n}2345", copy.replace("{a}", "1.{n}2")]
    [run] = read(thrice("\n".join(lines[::order])))

    assert [one for name, one in measured(run).items() if name != "lr"] == [at((1.12345, 1.22345, 1.32345))]


def test_a_bar_within_one_epoch_needs_no_known_name():
    [run] = read(thrice("Epoch 1:  {n}0%|#  | {n}/10 [00:0{n}<00:09, 1.00it/s, zeta={a}]"))

    assert measured(run)["zeta"] == at(A)


def test_the_added_epoch_curve_can_share_its_name_with_a_printed_one():
    log = "epoch: 90000000000000\nloss: 0.9\nepoch: 1\nloss: 0.8\nepoc: 1\nepoch: 0.5\nloss: 0.7\n"

    assert [value for run in read(log) for value in run.series["train/loss"].values] == [0.9, 0.8, 0.7]
