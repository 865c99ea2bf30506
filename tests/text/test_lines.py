"""What single lines give: their fields, as `name=value`, and the words that tell them from their like."""

import pytest

from logbridge import ReadOptions
from logbridge.readers.text import observe


def records(text):
    return observe([text + "\n"], ReadOptions(), None).records


@pytest.mark.parametrize(
    ("line", "lead"),
    [
        ("[birds][300]Accuracy: 0.5", "birds"),
        ("epoch 3 [G] loss 0.5", "G"),
        ("epoch 3 loss 0.5 [B]", "B"),
        ("dataset=cifar val_acc=0.5", "cifar"),
        ("step=3 acc=0.5 dataset=cifar10", "cifar10"),
        ("step: 3, corpus: news, ppl: 20.5", "news"),
        ("{'acc': 0.5, 'task': 'parsing'}", "parsing"),
        ("acc 0.9 on svhn", "svhn"),
        ("Frozen teacher network | loss 0.5", "Frozen teacher network"),
        ("[val_birds] Epoch 3 loss 0.5 [NEW BEST]", "birds"),
        ("[dev set] epoch 3 time [s]: 0.5 mode=eval", "dev"),
        ("loss 0.5 on epoch 3", ""),
    ],
)
def test_the_lead_tells_a_line_from_its_like(line, lead):
    assert [one.lead for one in records(line)] == [lead]


def fields(text):
    found = [field for one in records(text) for field in one.fields]
    return ", ".join(f"{f'{one.split}:' if one.split else ''}{one.name}={one.values[0]:.10g}" for one in found)


LINES = {
    "ratios": [
        ("hits: 30.0 / 40.0 = 0.75", "hits=0.75"),
        ("acc 30/40 -> 75%", "acc=75"),
        ("acc: 30.0/40.0 (0.75)", "acc=0.75"),
        ("epoch 3/10 = 0.5", "epoch=3, value=0.5"),
    ],
    "numbers": [
        ("step 2.3k loss 0.5", "step=2300, loss=0.5"),
        ("timesteps: 1.1M reward 2.5", "timesteps=1100000, reward=2.5"),
        ("loss = 2.5f-2 acc = 0.5f0", "loss=0.025, acc=0.5"),
        ("cost= 2.5D-02 lr 1.5 x 10^-3", "cost=0.025, lr=0.0015"),
        ("12:30:01,250 epoch 3, loss: 1,2512, acc: 0,75", "epoch=3, loss=1.2512, acc=0.75"),
        ("loss:0,12,acc:0,25 lr 0.5", "loss=0, =12, acc=0, =25, lr=0.5"),
        ("loss: variable(0.5) acc: jt.Var([0.25], dtype=float32)", "loss=0.5, acc=0.25"),
        ("loss 0.5 took 2.5s + 0.5s", "loss=0.5, took s=2.5, time s=0.5"),
        ("loss: 0.5PER: 0.25", "loss=0.5, PER=0.25"),
        ("gap: 1.5 | 0.5PER: 40.5% | 2PER: 20.5%", "gap=1.5, 0.5PER=40.5, 2PER=20.5"),
        ("fps step: 900 epoch: 3", "fps step=900, epoch=3"),
    ],
    "not measurements": [
        ("  --lr 0.5 \\", ""),
        ("net.fc.weight: 0.5, (torch.Size([4, 8]))", ""),
        ("out tensor([[0.5, 0.25, 0.75,  ..., 0.5, 0.25, 0.75],", ""),
        ("loss 0.5 from kernels/pool.cpp:12", "loss=0.5"),
        ("weights: [[ 0.5  0.25  0.75 ]", ""),
        ("spans: " + "1:2 " * 9, ""),
        ("config_cb None None {'dropout': 0.5}", ""),
        ("return net.fit(x)  # loss\n0.5 0.25 0.75 0.125", "=0.5, =0.25, =0.75, =0.125"),
    ],
    "units": [
        ("clock[s]/decode=3.5 rate(tok/s)/decode: 4.5", "clock_s/decode=3.5, rate_tok_per_s/decode=4.5"),
        ("Speed: 11.5 img/s 60.5 boxes/s 1.5 it/min", "Speed img_per_s=11.5, boxes_per_s=60.5, it_per_min=1.5"),
        ("loss 0.5 tok/s 300 img/s 20", "loss=0.5, tok/s=300, img/s=20"),
        ("step 50 (3.5 sec / 50 steps)", "step=50, s_per_50_steps=3.5"),
    ],
    "times": [
        ("time: 2m 03s 250ms, loss 0.5", "time s=123.25, loss=0.5"),
        ("elapsed: 6s 500ms", "elapsed s=6.5"),
        ("time 2 minutes and 3 seconds", "time s=123"),
        ("time: 02:10/1:05:00 loss 0.5", "time s=130, loss=0.5"),
        ("Time for 1 epoch: 7.5", "Time per epoch=7.5"),
        ("3/9 [133.5s] loss 0.5", "=3, time s=133.5, loss=0.5"),
        ("eta 0.25 loss 0.5", "eta=0.25, loss=0.5"),
        ("eta 0:01:02 loss 0.5 ETA: 3.5 min", "loss=0.5"),
    ],
    "indexes and tags": [
        ("[birds][300]Margin: 0.5+-0.25", "=300, Margin=0.5, Margin std=0.25"),
        ("Test score #1 = 0.5", "test:score_1=0.5"),
        ("Episode #3: 12.5", "Episode=3, value=12.5"),
        ("loss: 1.5 [enc] / -0.5 [dec] norm 2.5", "loss_enc=1.5, loss_dec=-0.5, norm=2.5"),
        ("acc: 60.5% (top1), 80.5% (top5)", "acc_top1=60.5, acc_top5=80.5"),
        ("HR@10:0.5,NDCG@10:0.25", "HR@10=0.5, NDCG@10=0.25"),
        ("(MAE, RMSE, MAPE): (0.5, 0.75, 2.5)", "MAE=0.5, RMSE=0.75, MAPE=2.5"),
    ],
    "asides": [
        ("val loss (train=True) 0.5", "val loss=0.5"),
        ("val loss [ema=True, aug=False] = 0.5", "val loss ema=0.5"),
        ("zeta (step=20): 0.5", "step=20, zeta=0.5"),
        ("gain = 1.5, psnr = 18.5 | highest: [1.75, 19.5]", "gain=1.5, psnr=18.5"),
        ("err=3.5 -> nets/acc0.25.keras", "err=3.5"),
    ],
    "lists": [
        ("overlap: [0.5, 0.25] mean 0.375", "overlap_0=0.5, overlap_1=0.25, overlap mean=0.375"),
        ("dice: 0.5 0.25 0.75 | loss 1.5", "dice_0=0.5, dice_1=0.25, dice_2=0.75, loss=1.5"),
        ("dice=0.5, 0.25, 0.75", "dice_0=0.5, dice_1=0.25, dice_2=0.75"),
        ("Normal(0.5, 0.25) loss 0.5", "loss=0.5"),
        ("shape: [32, 64] loss 0.5", "loss=0.5"),
        ("step 3 w [[0.1, 0.2]] loss 0.5", "step=3, loss=0.5"),
        (
            "[EVAL] Class F1:\n[0.5 0.25 0.75 0.125]",
            ", ".join(f"EVAL Class F1_{at}={value}" for at, value in enumerate((0.5, 0.25, 0.75, 0.125))),
        ),
        ("overlap per organ:\n0.5 0.25", "overlap per organ_0=0.5, overlap per organ_1=0.25"),
        ("IoU:\n[0.5 0.25]\na\nb\nc\n[0.75 0.125]", "=0.75, =0.125, IoU_0=0.5, IoU_1=0.25"),
    ],
    "tables": [
        ("Iter  Residual  Error\n10  [8.5, 9.5]  0.5", "Iter=10, Residual_0=8.5, Residual_1=9.5, Error=0.5"),
        ("| epoch | dice | lr |\n| 1 | (0.5; 0.25) | 0.1 |", "epoch=1, dice_0=0.5, dice_1=0.25, lr=0.1"),
        ("# epoch loss acc\n1 0.5 0.75", "epoch=1, loss=0.5, acc=0.75"),
        (
            "class  P  R  mAP\nred blossom  0.5  0.25  0.75",
            "red blossom/P=0.5, red blossom/R=0.25, red blossom/mAP=0.75",
        ),
        (
            "| epoch | AP 50 | AR | F1 | loss |\n| 1 | 0.5 | 0.25 | 0.75 | 1.5 |",
            "epoch=1, AP 50=0.5, AR=0.25, F1=0.75, loss=1.5",
        ),
        (
            "epoch  Box(P  R)  Mask(P  R)\n1  0.5  0.25  0.75  0.125",
            "epoch=1, Box P=0.5, R=0.25, Mask P=0.75, Mask R=0.125",
        ),
        ("#  loss  acc\n1  0.5  0.75", "=1, loss=0.5, acc=0.75"),
    ],
    "word order": [
        ("12 loss 0.5 acc 0.75", "=12, loss=0.5, acc=0.75"),
        ("epoch 3 0.5 loss 0.75 acc", "epoch=3, loss=0.5, acc=0.75"),
        ("Epoch 2: 14.5, took 3.5s", "Epoch=2, value=14.5, took s=3.5"),
        ("a loss of 0.5 and got 0.75 recall on held out data", "loss=0.5, val:recall=0.75"),
        ("The net achieved 91.5% accuracy on the test set", "test:accuracy=91.5"),
    ],
    "splits": [
        ("[dev evaluation] f1: 0.5", "val:f1=0.5"),
        ("[test set evaluation] f1: 0.5", "test:f1=0.5"),
        ("loss train 0.5 valid 0.75", "loss train=0.5, loss valid=0.75"),
        ("train loss 0.5 valid 0.75", "train loss=0.5, valid=0.75"),  # which may be an accuracy
        ("[evaluation] f1: 0.5", "eval:f1=0.5"),
    ],
}


@pytest.mark.parametrize(("text", "expected"), [case for cases in LINES.values() for case in cases])
def test_a_line_gives_its_fields(text, expected):
    assert fields(text) == expected


@pytest.mark.parametrize("line", ["[1700000000.5] step 3 loss 0.5", "step 3 loss 0.5 timestamp=1700000000.5"])
def test_a_unix_time_is_the_time_of_its_line(line):
    assert fields(line) == "step=3, loss=0.5"
    assert records(line)[0].times.tolist() == [1700000000.5]


def test_steps_rounded_to_thousands_keep_their_stride():
    def steps(printed):
        [found] = records("\n".join(f"step:{step} loss:0.5" for step in printed.split()))
        return found.fields[0].values.tolist()

    assert steps("400 800 1K 2K 2K") == [400, 800, 1200, 1600, 2000]
    assert steps("400 800 1K 2K 5K") == [400, 800, 1000, 2000, 5000]


def test_a_stamp_may_be_a_day_a_month_and_minutes():
    log = "07 Mar 09:15 INFO step 1 loss 0.5\n08 Mar 09:17 INFO step 2 loss 0.25\n"
    [found] = observe([log], ReadOptions(), 1.7e9).records

    assert found.times[1] - found.times[0] == 86400 + 120


def test_a_bare_list_is_named_only_if_one_of_its_numbers_counts():
    def names(steps):
        [found] = records("\n".join(f"[2.5, 1.25, {step}, 0.001]" for step in steps))
        return [field.name for field in found.fields]

    assert names([10, 20, 30, 40, 50]) == ["value_0", "value_1", "step", "value_3"]
    assert names([10, 20, 15, 40, 50]) == [""] * 4


@pytest.mark.parametrize(
    ("line", "kinds"),
    [
        ("RuntimeError: DataLoader worker (pid 77) is killed by signal: Terminated.", ["cancelled"]),
        ("Process finished with exit code 143 (interrupted by signal 15: SIGTERM)", ["cancelled"]),
        ("srun: error: n1: task 0: Exited with exit code 143", ["cancelled"]),
        ("srun: error: n1: task 0: Terminated", ["cancelled"]),
        ("CalledProcessError: Command 'fit' died with <Signals.SIGTERM: 15>.", ["cancelled"]),
        ("srun: error: n1: task 0: Exited with exit code 1", ["error"]),
        ("Sending process 77 closing signal SIGTERM", []),  # a launcher stops the other ranks after a crash
        ("Will save and exit on SIGTERM", []),
    ],
)
def test_sigterm_is_no_error(line, kinds):
    assert [mark.kind for mark in observe([line + "\n"], ReadOptions(), None).marks] == kinds
