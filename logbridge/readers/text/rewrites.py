"""Spellings and frameworks' layouts, each rewritten into plain `name: value` pairs. They apply in order.

To teach the reader a layout, add an entry. `§` is any number and `№` a whole one; a test reads every `sample` and
expects the names and values of `reads_as`.
"""

import re

from logbridge.readers.text.notation import into_name, regex
from logbridge.readers.text.spellings import SPELLINGS, Rewrite

FRAMEWORKS = (
    Rewrite(  # COCO evaluation, by the number of detections
        "maxdets",
        r"Average Recall +\(AR\) @\[ IoU=§:§ *\| area= *all \| maxDets= *(№) \]",
        r"AR@«\1»",
        "Average Recall (AR) @[ IoU=0.50:0.95 | area= all | maxDets= 10 ] = 0.25",
        "AR@10=0.25",
    ),
    Rewrite(  # by overlap
        "maxdets",
        r"Average \w+ +\((A[PR])\) @\[ IoU=(§) *\| area= *all \| maxDets= *№ \]",
        r"\1@«\2»",
        "Average Precision (AP) @[ IoU=0.75 | area= all | maxDets=100 ] = 0.25",
        "AP@0.75=0.25",
    ),
    Rewrite(  # by area
        "maxdets",
        r"Average \w+ +\((A[PR])\) @\[ IoU=§:§ *\| area= *(?:all|(\w+)) \| maxDets= *№ \]",
        r"\1 \2",
        "Average Precision (AP) @[ IoU=0.50:0.95 | area= small | maxDets=100 ] = 0.25",
        "AP small=0.25",
    ),
    Rewrite("copypaste", r"\S*copypaste:.*", "", "mAP: 0.5, mAP_copypaste: 0.5 0.25", "mAP=0.5"),  # mmdetection
    Rewrite(  # ESPnet
        "epoch",
        r"^(№)(/№)?epoch(?::(\w+):№-(№)batch)?",
        r"epoch \1\2 \3 batch \4",
        "2epoch:train:1-20batch: loss=0.5",
        "epoch=2 train batch=20 loss=0.5",
    ),
    Rewrite("batch", r"Batch \[№-(№)\]", r"Batch \1", "Epoch[1] Batch [0-50]", "Epoch=1 Batch=50"),  # MXNet
    Rewrite(  # WeNet
        "batch",
        r"^(TRAIN|CV) Batch (№)/(№)",
        r"\1 epoch \2 batch \3",
        "CV Batch 2/50 loss 0.5",
        "CV epoch=2 batch=50 loss=0.5",
    ),
    Rewrite(  # Caffe
        "output",
        r"(Train|Test) net output #№: (\S+) = (§).*",
        r"\1 \2 = \3",
        "Test net output #1: loss = 0.5 (* 1 = 0.5 loss)",
        "Test loss=0.5",
    ),
    Rewrite("(#", r"net \(#№\)", "", "Iteration 200, Testing net (#0)", "Iteration=200"),  # Caffe
    Rewrite(  # Darknet
        "avg",
        r"^ *(№): (§), (§) avg(?: loss)?,",
        r"iteration \1, loss \2, loss_avg \3,",
        "7: 0.5, 0.75 avg, 0.25 rate",
        "iteration=7 loss=0.5 loss_avg=0.75 rate=0.25",
    ),
    Rewrite(  # DARTS
        "train valid",
        r"^ *(train|valid) (№) (§) (§) (§)$",
        r"\1 batch \2 loss \3 acc \4 topk \5",
        "train 050 1.5 40.5 80.5",
        "train batch=50 loss=1.5 acc=40.5 topk=80.5",
    ),
    Rewrite(  # DeepXDE
        "[",
        r"^(№)  +(\[[§, ]+\])  +(\[[§, ]+\])  +(\[[§, ]*\])$",
        r"step \1 | train_loss: \2 | test_loss: \3 | test_metric: \4",
        "200  [0.5, 0.25]  [0.75, 0.125]  []",
        "step=200 train_loss_0=0.5 train_loss_1=0.25 test_loss_0=0.75 test_loss_1=0.125",
    ),
    Rewrite(  # PyTorch's sequence tutorials
        "%)", r"\((№) №%\) (§)\]?$", r"iter \1, loss \2", "1m 5s (- 9m 2s) (500 10%) 2.5", "iter=500 loss=2.5"
    ),
    Rewrite("% (", r"^(№) №% \(№m №s\) (§).*", r"iter \1, loss \2", "500 10% (1m 5s) 2.5 Ada", "iter=500 loss=2.5"),
    Rewrite("[", r"^\[(?:-{4,}| +№% +)\] ", "", "[  5%   ] loss 0.5", "loss=0.5"),  # xLearn
    Rewrite("cur", r"^cur metric,", "eval", "cur metric, acc: 0.5", "eval acc=0.5"),  # PaddleOCR
    Rewrite(  # TensorFlow's Estimator
        "dict", r"Saving dict for", "eval", "Saving dict for global step 20: loss = 0.5", "eval global step=20 loss=0.5"
    ),
    Rewrite(  # Optuna
        "trial",
        r"Trial (№) finished with value: (§).*",
        r"iteration \1 objective value: \2",
        "Trial 4 finished with value: 0.5 and parameters: {'lr': 0.25}.",
        "iteration=4 objective value=0.5",
    ),
    Rewrite(  # Lightning's callbacks
        "improved top",
        r"Metric (\S+) improved.*New best score|\S+ was not in top.*| as top.*",
        r"\1 best",
        "Metric val_loss improved by 0.25 >= min_delta = 0.0. New best score: 0.5",
        "val_loss best=0.5",
    ),
    Rewrite(  # Flower
        "progress:",
        r"fit progress: \((№), (§), (\{.*\}), §\)",
        r"round \1, loss \2, \3",
        "fit progress: (2, 0.5, {'accuracy': 0.25}, 31.5)",
        "round=2 loss=0.5 accuracy=0.25",
    ),
    Rewrite("/max_steps", r"/max_steps'", "'", "{'global_step/max_steps': '5/20'}", "global_step=5"),  # ms-swift
    Rewrite(  # DeepSpeed
        "/micro_step", r"/(micro_step|global_step)=", r", \1=", "epoch=1/micro_step=4", "epoch=1 micro_step=4"
    ),
    Rewrite(  # timm
        "/s",
        r"Time: (§)s, +(§)/s +\((§)s, +§/s\)",
        r"Time: \1 (\3) rate: \2",
        "Time: 0.5s,  64.5/s  (0.75s,  42.5/s)",
        "Time=0.5 Time=0.75 rate=64.5",
    ),
    Rewrite(  # Hugging Face Trainer, whose integrations put the history under train/
        "'learning_rate' 'train_runtime'",
        r"(?:(?<=\{)|(?<=, ))'(?!eval_|test_|epoch'|global_step'|step')(?=.*'epoch': §)(?=[^']+': §)",
        "'train/",
        "{'loss': 0.5, 'learning_rate': 0.25, 'epoch': 0.75}",
        "train/loss=0.5 train/learning_rate=0.25 epoch=0.75",
    ),
)

_PUNCTUATION = str.maketrans("：，；（）【】＝％｜│┃║。、\xa0−", ":,;()[]=%||||;, -")
_INTO_NAME = re.compile("«(.*?)»")
_RULES = [(rule.needs.split(), rule) for rule in (*SPELLINGS, *FRAMEWORKS)]


def rewrite(text: str) -> str:
    text = text.translate(_PUNCTUATION)
    lower = text.lower()
    for needs, rule in _RULES:
        if any(word in lower for word in needs):
            text, count = regex(rule.pattern).subn(rule.replacement, text)
            if count:
                text = _INTO_NAME.sub(lambda part: into_name(part[1]), text)
                lower = text.lower()
    return text
