"""Writes the made-up logs in `sweep/`: two models, from two code bases, at two learning rates and three seeds."""

import math
import random
from itertools import product
from pathlib import Path

EPOCHS = 30
# How fast each learns, the validation loss that it could reach, and how fast it overfits.
SETTINGS = {
    ("resnet", 0.1): (0.24, 0.40, 0.0002),
    ("resnet", 0.01): (0.13, 0.52, 0.0),
    ("vit", 0.001): (0.30, 0.33, 0.0013),
    ("vit", 0.0001): (0.11, 0.62, 0.0001),
}


def epochs(speed, floor, overfitting, noise):
    speed, floor = speed * noise.gauss(1, 0.1), floor + noise.gauss(0, 0.03)
    for epoch in range(1, EPOCHS + 1):
        left = 1.7 * math.exp(-speed * epoch)
        overfit = overfitting * max(0, epoch - 10) ** 2
        loss = floor + left + overfit + noise.gauss(0, 0.012)
        val, test = (1.03 - 0.33 * (loss - 0.7 * overfit) + noise.gauss(0, 0.003) for _ in range(2))
        yield epoch, 0.3 * floor + left + noise.gauss(0, 0.004), loss, val, test - 0.006


def resnet_lines(lr, seed, rows):
    yield f"Namespace(model='resnet', lr={lr}, seed={seed}, batch_size=128, epochs={EPOCHS})"
    for epoch, train, loss, val, test in rows:
        accuracies = f"val_top1 {100 * val:.2f} test_top1 {100 * test:.2f}"
        yield f"Epoch {epoch}/{EPOCHS} train_loss {train:.4f} val_loss {loss:.4f} {accuracies}"


def vit_lines(lr, seed, rows):
    yield f"config: { {'model': 'vit', 'lr': lr, 'seed': seed, 'batch_size': 128, 'epochs': EPOCHS} }"
    for epoch, train, loss, val, test in rows:
        yield f"[train] epoch: {epoch} | loss: {train:.4f}"
        yield f"[valid] epoch: {epoch} | loss: {loss:.4f} | accuracy: {val:.4f}"
        yield f"[test] epoch: {epoch} | accuracy: {test:.4f}"


folder = Path(__file__).with_name("sweep")
folder.mkdir(exist_ok=True)
for (model, lr), seed in product(SETTINGS, (1, 2, 3)):
    name = f"{model}_lr{lr}_seed{seed}"
    lines = (resnet_lines if model == "resnet" else vit_lines)(
        lr, seed, epochs(*SETTINGS[model, lr], random.Random(name))
    )
    (folder / f"{name}.log").write_text("\n".join([*lines, "Training finished."]) + "\n")
