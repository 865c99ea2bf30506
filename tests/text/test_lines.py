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
        ("[dev set] epoch 3 time [s]: 0.5 mode=eval", ""),
        ("loss 0.5 on epoch 3", ""),
    ],
)
def test_the_lead_tells_a_line_from_its_like(line, lead):
    assert [one.lead for one in records(line)] == [lead]
