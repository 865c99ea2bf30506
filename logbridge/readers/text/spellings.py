"""Ways in which any script may spell a value, each rewritten into plain `name: value` pairs. They apply in order.

`§` is any number and `№` a whole one. A test reads every `sample` and expects the names and values of `reads_as`.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from logbridge.readers.text.groups import TAGGED_VALUE, join_index, name_by_keys, name_by_tags, pair_names, place_aside
from logbridge.readers.text.notation import regex


@dataclass(frozen=True)
class Rewrite:
    needs: str
    """Words, one of which a line must hold in lower case for the pattern to be tried."""
    pattern: str
    replacement: str | Callable[[re.Match[str]], str]
    """Numbers between « and » become part of a name."""
    sample: str
    reads_as: str


_SPLIT = r"(?i:train(?:ing)?|val(?:id(?:ation)?)?|test(?:ing)?|dev|eval(?:uation)?)"
_TIME_UNIT = r"(?:[dhms]|[mu]s|sec(?:ond)?s?|min(?:ute)?s?|h(?:ou)?rs?|days?)(?![a-z])"
_OPTION = r"[^\W\d]\w* ?[:=] ?[^\s,;()\[\]]+"
_SUM = r"§(?: ?\* ?§)?(?: ?\+ ?§(?: ?\* ?§)?){1,9}"
_NAME = r"[^\W\d][\w/@.§-]*"

SPELLINGS = (
    Rewrite("<br &nbsp; ** `", r"<br ?/?>|&nbsp;|\*\*(?=\w)|(?<=[\w:§])\*\*|`", " ", "**loss**: 0.5<br>", "loss=0.5"),
    Rewrite(
        "tensor( array( float int var( variable(",
        r"(?:tensor|[aA]rray|DeviceArray|metatensor|(?:np|numpy)\.\w+№|(?:tf\.)?Tensor|jt\.Var|\bvariable)"
        r"\( *\[*(§)\.?\]*(?:,(?! *§)(?:[^()]|\([^()]*\))*)?\)",
        r"\1",
        "loss: tensor([0.5], device='cuda:0', grad_fn=<MeanBackward0>) acc: np.float64(0.25)",
        "loss=0.5 acc=0.25",
    ),
    Rewrite(  # Paddle and MindSpore
        "tensor(shape",
        r"Tensor\(shape=\[№?\],(?:[^()]|\([^()]*\))*?(?:value=|,) *\[?(§)\]?\)",
        r"\1",
        "loss: Tensor(shape=[1], dtype=float32, place=Place(gpu:0), [0.5]) acc: Tensor(shape=[], value= 0.25)",
        "loss=0.5 acc=0.25",
    ),
    Rewrite("np.", r"\bnp\.\w+№?\((?=[^)]*$).*", "", "loss: 0.5 acc: np.float64(0", "loss=0.5"),  # a line cut short
    Rewrite(
        "tensor( array(",
        r"(?:tensor|array)\((\[[§, .]*\])(?:,[^()]*)?\)",
        r"\1",
        "dice: array([0.5, 0.75], dtype=float32)",
        "dice_0=0.5 dice_1=0.75",
    ),
    Rewrite("[[", r"\[\[ *(§)\.? *\]\]", r"\1", "loss [[0.5]]", "loss=0.5"),
    Rewrite(  # a matrix, or a pair for each parameter group
        "[[ [(", r"\[(?:[\[(][§,. ]+[\])],? ?)+\]", "|", "betas=[(0.5, 0.75)] loss 0.5", "loss=0.5"
    ),
    Rewrite(
        ",",
        rf"^ *(?:§, ?)?(?:{_NAME}, ?§(?:, ?| *$)){{2,}}$",
        lambda pairs: regex(rf"({_NAME}), ?(§)").sub(r"\1: \2", pairs[0]),
        "epoch,3,loss,0.5",
        "epoch=3 loss=0.5",
    ),
    Rewrite(
        "<tf.", r"<tf\.[^<>]*numpy=(§)>", r"\1", "loss=<tf.Tensor: shape=(), dtype=float32, numpy=0.5>", "loss=0.5"
    ),
    Rewrite("' \"", r"""(['"]) *(§(?:/§|%)?) *\1""", r"\2", "{'loss': '0.5', 'acc': \"80%\"}", "loss=0.5 acc=80"),
    Rewrite(
        "{",
        rf"(?<![\w/@.§-])(?P<name>(?:[^\W\d][\w/-]* ){{0,2}}{_NAME})['\"]? ?[:=] ?\{{(?P<items>(?:§: ?§,? ?)+)\}}",
        name_by_keys,
        "val recall: {0.5: 0.25, 0.75: 0.125}, 'dice': {1: 0.5}",
        "val recall@0.5=0.25 val recall@0.75=0.125 dice_1=0.5",
    ),
    Rewrite(  # Python 2's print, and a dict's items
        "',", r"(?<=[( ])u?'([^',]{1,40}?)[ :=]*', *(?=§)", r"\1: ", "('step', 3, 'loss=', 0.5)", "step=3 loss=0.5"
    ),
    Rewrite("'", r"'([\w/@§]+)'(?= +[a-z])", r"\1", "'val_loss' reached 0.5", "val_loss=0.5"),
    Rewrite("[ (", r"([:=] *)[\[(](§),?[\])](?!\[| +\[)", r"\1\2", "lr:(1e-4,) loss: [0.5]", "lr=0.0001 loss=0.5"),
    Rewrite(
        "/ \\ .p .ck .h .saf .js .npz .jpg .bin .cp .cc .cu",
        r"(?<![^\s'\"=:(\[])(?:(?:\w+://|~?/(?=[^\W\d])|\.\.?/|[A-Z]:\\)[^\s'\",]+"
        r"|[^\s'\",:]*\.(?:pth?|ckpt|h№|hdf№|safetensors|json|npz|npy|pkl|png|jpe?g|bmp|bin|tar"
        r"|wav|nii|params|py)(?!\w)[^\s'\",]*|[\w/]+\.(?:cpp|cc|cu|h):№)",
        "|",
        "loss 0.5 saved to out/epoch=3-loss=0.25.ckpt",
        "loss=0.5",
    ),
    Rewrite(  # any file or folder with a number in its name
        "_ - /",
        r"(?<![^\s'\"=:(\[])(?=[^\s'\",:=]{0,200}(?:[\w§][_-]|[a-z]/\w{0,30})§)"
        r"(?:[\w./§-]*[\w§]\.[a-z]{2,12}|[\w.§-]+/[\w./§-]*[_-](?!№)§[\w./§-]*)(?![\w./§@-]|['\"]? *[:=]| +§)",
        "|",
        "loss 0.5 wrote nets/ocr_12.5_300.weights and nets/ocr-12.5",
        "loss=0.5",
    ),
    Rewrite(
        "_",
        r"(?<![\w§])[\w§-]*[a-z](?:(?!№)§_|_(?!№)§[_-])[a-zA-Z][\w§-]*(?![\w§-]* *[:=])",
        "|",
        "loss 0.5 (net_lr0.25_seed1)",
        "loss=0.5",
    ),
    Rewrite("am pm @", r"(?:@ )?№:№(?::№)? ?[AP]M\b|@ №:№(?= )", "|", "step 2 @ 10:27 PM: 0.5 loss", "step=2 loss=0.5"),
    Rewrite(".", r"\b([A-Z])\.([A-Z])\.(?= \w)", r"\1\2", "0.5 C.E. loss", "CE loss=0.5"),
    Rewrite(  # would make a table's row another line
        "← <- <= ★ ✓ best saved",
        r"(?:(?<=§)|(?<=§[a-z%]))(?: *\|)? +(?:(?:←|<[-=]|★|✓)[^§]*|[*(\[ ]*(?i:(?:new )?best|saved)\W*)$",
        "",
        "loss 0.5  <- new best",
        "loss=0.5",
    ),
    Rewrite(  # the time spent and the time left
        ":", r"(?<![§:])(№:№(?::№)?) ?[/<] ?№:№(?::№)?", r"\1", "time: 01:30/1:02:03 loss 0.5", "time s=90 loss=0.5"
    ),
    Rewrite("left remaining", r"§ ?[a-z]+ (?:left|remaining)\b", "|", "loss 0.5, 2.5 hours left", "loss=0.5"),
    Rewrite("cuda: v_num", r"cuda:№|v_num[=:] ?[\w§]+", "|", "loss=0.5, v_num=7", "loss=0.5"),
    Rewrite(
        "eta remain",
        rf"(?i)\b(?:eta(?=['\":= ]*§(?::§| ?{_TIME_UNIT}))|remain(?:ing)?(?:[ _]time)?)\b['\":= ]*(?:§ days?,? )?"
        rf"(?:§(?::| ?{_TIME_UNIT})? ?(?![^\W\d]))+",
        "| ",
        "eta: 1 day, 2:03:04 loss: 0.5",
        "loss=0.5",
    ),
    Rewrite(
        "epoch iter step batch round episode",
        r"(?i)(№)[ -]?(?:th|st|nd|rd) (epoch|iter\w*|step|batch|round|episode)",
        r"\2 \1",
        "the 3rd epoch, loss 0.5",
        "epoch=3 loss=0.5",
    ),
    Rewrite(
        "epoch iter step",
        r"(?i)^ *(№) (epoch|iteration|iter|step)(?= [^\W\d][\w/]* ?[:=])",
        r"\2 \1,",
        "20 iteration ema: True, loss: 0.5",
        "iteration=20 loss=0.5",
    ),
    Rewrite(
        "after",
        r"(?i)(?<=[a-z] after )(№) (?:training )?(epoch|step|iteration|iter|batch|episode|round|update)(?:e?s|\(s\))?"
        r"(?=(?: is| was| ?[:=])+ *§)",
        r"\2 \1",
        "The error after 3 epochs is 0.5",
        "epoch=3 error=0.5",
    ),
    Rewrite(
        " epoch",
        r" (?:for|in|per) № (epoch)s?(?= ?[:=] *(?!№)§)",
        r" per \1",
        "Time for 1 epoch: 2.5",
        "Time per epoch=2.5",
    ),
    Rewrite("held hold", r"(?i)\b(h[eo]ld)[ -](out)\b", r"\1\2", "held-out loss 0.5", "heldout loss=0.5"),
    Rewrite("von sur из de di van", r"(?<=№) (?:von|sur|из|de|di|van) (?=№)", "/", "Epoche 3 von 10", "Epoche=3"),
    Rewrite("为 是", r"(?<=\w)[为是] ?:?(?= *§)", ": ", "损失为0.5", "损失=0.5"),
    Rewrite("▸ ▶ ► » ➜ ⇒", r"(?<=[^\W\d]) ?[▸▶►»➜⇒](?= *(?!№)§)", ":", "loss ▸ 0.5", "loss=0.5"),
    Rewrite("‖ ||", r"(?:‖|\|\|)(\w+)(?:‖|\|\|)(?= ?[:=] *§)", r" \1_norm", "‖grad‖=0.5", "grad_norm=0.5"),
    Rewrite("|", r"(?<![\w§])\|([^\W\d]\w*)\|(?=[:=] *§)", r" \1_norm", "|g|: 0.5", "g_norm=0.5"),
    Rewrite(  # a full stop that ends no sentence
        ". ",
        r"(?i)\b(rec(?:on(?:str?)?)?|gen|disc?r?|reg|adv|cls|classif|spec|perc|aux|seg|sup|unsup|abs|rel|bal)\."
        r"(?= (?:loss|err|acc))",
        r"\1",
        "Gen. loss: 0.5, Disc. loss: 0.25",
        "Gen loss=0.5 Disc loss=0.25",
    ),
    Rewrite(" in ", r"\(№ (?:iterations|steps|batches) in (?=§ ?s)", "(time ", "(50 steps in 2.5s)", "time s=2.5"),
    Rewrite("/", r"(?<=[\[(]№)/\{?[A-Za-z_]+\}?(?=[\])] ?[\[(]№)", "", "Epoch [2/epochs] [50]", "Epoch=2 =50"),
    Rewrite("/", r"(?<=№)/(?=(?i:it|iter|step|batch) ?№)", " ", "ep3/it20", "ep=3 it=20"),
    Rewrite(
        "第",
        r"第 ?(№(?:/№)?) ?[个次]?(轮|步|批次|迭代|回合|(?i:epoch|batch|step))",
        r" \2: \1 ",
        "第3轮 损失:0.5",
        "轮=3 损失=0.5",
    ),
    Rewrite("第", r"第 ?(№) ?次", r" 迭代: \1 ", "第3次 损失:0.5", "迭代=3 损失=0.5"),
    Rewrite("top", r"(?i)\b(top)[ -](№)(?=[ _-]*[a-z:=]| +§)", r"\1«\2»", "Top 5 accuracy: 0.5", "Top5 accuracy=0.5"),
    Rewrite("@", r"(?<=\w)( ?\(\w+\)) ?@ ?(§)(?= *[:=])", r"@«\2»\1", "Hits (raw) @ 3: 0.5", "Hits@3 (raw)=0.5"),
    Rewrite("@", r"(?<=[\w§])(?: @ ?|@ )(§)(?= *[:=]| +§)", r"@«\1»", "Recall @ 10: 0.5", "Recall@10=0.5"),
    Rewrite(
        "images samples examples episodes batches games runs",
        rf"(?i)(?: of the \w+)? (?:on|of|over|for) (?:the |all )?№ ({_SPLIT} )?"
        r"(?:images|samples|examples|episodes|batches|games|runs)",
        r" \1",
        "Accuracy of the net on the 500 test images: 61 %",
        "Accuracy test=61",
    ),
    Rewrite(
        "iters steps batches samples episodes runs",
        r"(?<=[a-z]) ?(?:\(№ (?:iters|steps|batches|samples|episodes|runs)\)|(?:for|over) № iters)(?= *[:=])",
        "",
        "reward (20 episodes): 2.5",
        "reward=2.5",
    ),
    Rewrite(
        "last past previous",
        r"(?i)[ _]?\(?(?:(?:over|of|in|for) (?:the )?)?(?:last|past|previous) (№)"
        r"(?: (?:episodes|eps?|epochs|steps|batches|games|iterations|iters))?\)?(?= *[:=]| \w+ *[:=])",
        r" last«\1»",
        "reward (last 100): 2.5",
        "reward last100=2.5",
    ),
    Rewrite(
        "avg mean average",
        r"(?i)\b((?:avg|mean|average)[ _]\w+) ?\((№)\)(?= *[:=])",
        r"\1 last«\2»",
        "avg reward (100): 2.5",
        "avg reward last100=2.5",
    ),
    Rewrite("of", r"(?<=[a-z] of)  +(?=\w+ *:)", " ", "Accuracy of   cat : 0.5", "Accuracy of cat=0.5"),
    Rewrite(
        "(",
        rf"(§%?) ?\(({_SPLIT})\)",
        r"| \2: \1",
        "loss: 0.5 (train) 0.75 (val)",
        "train/loss=0.5 val/loss=0.75",
    ),
    Rewrite(
        "( [ <",
        rf"(?<![\w/@.§-])(?P<name>{_NAME})(?: ?[:=] *| +)(?P<values>{TAGGED_VALUE}(?:[ ,;/|]*{TAGGED_VALUE})+)",
        name_by_tags,
        "loss=1.5(gen), -0.5(critic)",
        "loss_gen=1.5 loss_critic=-0.5",
    ),
    Rewrite(
        "( [",
        r"(?<=[A-Za-z])(?:[(\[]([a-zµ]{1,4}|[KMG]i?B|%|\w+/s)[)\]]| [(\[]([mµun]?s|sec|min|[KMG]i?B)[)\]])"
        r"(?=[/._][^\W\d])",
        lambda unit: f"_{unit[1] or unit[2]}".replace("/", "_per_").removesuffix("_%"),
        "clock(ms)/rollout: 0.5",
        "clock_ms/rollout=0.5",
    ),
    Rewrite(
        "( [",
        r"(?<![\w/@.-])(?P<name>(?:[^\W\d][\w/@§-]* ){0,3}[^\W\d][\w/@§-]*) ?"
        rf"[(\[](?P<aside>{_OPTION}(?:[,;] ?{_OPTION}){{0,3}})[)\]](?= *[:=] *§| (?!№)§(?! \w+ *$))",
        place_aside,
        "val recall (train=False, k=5): 0.5",
        "val recall@5=0.5",
    ),
    Rewrite(  # a remark too long to be part of the name
        "(",
        r"(?<=[^\W\d]) \((?=[^()§]{21}|[^()§]*,)[^()§:=]{1,60}\)(?= ?[:=] *(?!№)§(?![, ]+§))",
        "",
        "val loss (no dropout, whole set): 0.5",
        "val loss=0.5",
    ),
    Rewrite("m h", r"(?<=§[dhms])(?=№[hms])", " ", "time: 1m30s500ms", "time s=90.5"),
    Rewrite(
        ": = #",
        r"\b(?P<name>[^\W\d]+)(?:(?P<sign> ?# ?| [Nn]o\. ?)| [(\[]?)(?P<index>№)[)\]]?"
        r"(?= ?[:=] *§(?![:/])|(?(sign) (?!№)§|(?!)))",
        join_index,
        "output #1: 0.5",
        "output_1=0.5",
    ),
    Rewrite(  # the best so far of every value before it
        "max min best highest lowest",
        r"(?i)(?:(?<=[(\[|,;])|(?<=[|,;§] ))(?:max|min|best|highest|lowest)(?:imum|ima|s| so far| values)?[ :=]+[(\[]?"
        r"(?!№)§%?(?:[,;/ ]+(?!№)§%?)+(?= *(?:[)\]|,;]|$)| +\w+ ?[:=])",
        "|",
        "bleu = 20.5, chrf = 40.5 (best: 21.5, 41.5)",
        "bleu=20.5 chrf=40.5",
    ),
    Rewrite(
        "(loss",
        r"\(((?i:loss))\): (§%?) \((§)\)",
        r": \2, \1: \3",
        "Accuracy (Loss): 0.5 (0.25)",
        "Accuracy=0.5 Loss=0.25",
    ),
    Rewrite(
        "(",
        rf"({_NAME}) \((\w+)\): (§) \((§)\)",
        r"\1: \3, \2_\1: \4",
        "time (data): 0.5 (0.25)",
        "time=0.5 data_time=0.25",
    ),
    Rewrite(
        ",",
        rf"(?<![\w/@.§-])(?P<names>{_NAME}(?:, ?{_NAME}){{1,7}})"
        r"(?:[)\]]? ?[:=] ?[(\[]?| (?=(?!№)§ §))(?P<values>§%?(?:[, ]+§%?)+)",
        pair_names,
        "loss, acc: 0.5, 0.25",
        "loss=0.5 acc=0.25",
    ),
    Rewrite(  # a list with no brackets, or one that goes on in the next line
        ": =",
        r"(?<=[^\W\d][:=]) *(?:\(?array\()?\[? *((?:(?!№)§|№\.)(?:[, ]+§\.?){2,})(?=[, ]*$| *[|;])",
        r" [\1]",
        "IoU: 0.5 0.25 0.75",
        "IoU_0=0.5 IoU_1=0.25 IoU_2=0.75",
    ),
    Rewrite(  # the terms of a sum, after it or before it
        "+",
        rf"(?<=§) ?(?:= ?{_SUM}|\(=? ?{_SUM}\))|(?<![§*]){_SUM} ?= ?(?=§)",
        "",
        "loss = 0.5 = 0.25 + 2 * 0.125, cost: 1.5 + 0.25 = 1.75",
        "loss=0.5 cost=1.75",
    ),
    Rewrite("± +/-", r"(§%?) ?\((?:±|\+/-) ?(§%?)\)", r"\1 ± \2", "reward: 2.5 (±0.5)", "reward=2.5 reward std=0.5"),
    Rewrite("→ ->", r"(?<=\w)(?:→|->)(?=[^\W\d]\w*\) ?[:=])", "_to_", "BLEU (en→de): 20.5", "BLEU (en_to_de)=20.5"),
    Rewrite(
        "lr rate",
        r"(?i)\b(lrs?|learning[ _]rates?): *([^\W\d]\w*[ :=]+(?!№)§"
        r"(?:,? +(?!\w*loss|\w*acc)[^\W\d]\w*[ :=]+(?!№)§)+) *$",
        lambda rates: regex(r"([^\W\d]\w*)[ :=]+").sub(rf"{rates[1]} \1: ", rates[2]),
        "learning rate: trunk 0.25, head 0.5",
        "learning rate trunk=0.25 learning rate head=0.5",
    ),
    Rewrite("))", r"(\w)\((\w+)\((\w+)\)\)", r"\1_\2_\3", "D(G(z)): 0.5", "D_G_z=0.5"),
    Rewrite("rank", r"(?i)(rank)[ -]?(№)(?= *[:=] *§%?(?:$|[\s,|]))", r"\1«\2»", "Rank-1: 80.5%", "Rank1=80.5"),
    Rewrite("'s", r"(?<=[\w§])'s ", " ", "valid_1's auc: 0.5", "valid_1 auc=0.5"),
    Rewrite(
        "= ≈ -> →",
        r"(?<!/)(?<!(?i:poch|step|iter|atch) )(?:\(§ ?/ ?§\)|§ ?/ ?§) ?(?:=>?|≈|->|→) ?(§)|((?!№)§%?) ?= ?§ ?/ ?§",
        r"\1\2",
        "accuracy: 30.0/40.0=0.75, recall: 0.5 = 2/4",
        "accuracy=0.75 recall=0.5",
    ),
    Rewrite(
        "improve decrease increase",
        r"(?i)(?:has )?(?:improved|decreased|increased)(?: from| by)?[ :(]*§%? *(?:to|-*>|→|=>) *(§)",
        r"best: \1",
        "val loss improved from 0.75 to 0.5",
        "val loss best=0.5",
    ),
    Rewrite(
        "improving decreasing",
        r"(?i)\w+ is (?:improving|decreasing) (\w+): § *-+> *(§)",
        r"best \1: \2",
        "Model is improving acc: 0.25 --> 0.5",
        "best acc=0.5",
    ),
    Rewrite(
        "improve early patience",
        r"(?i)(?:[\w/ ]* did(?: not|n't) improve|(?:no|not|without) improve|early[ _]?stop\w* counter)[^|]*",
        "",
        "Epoch 4: val_loss did not improve from 0.5",
        "Epoch=4",
    ),
    Rewrite("from", r"(?i) from § to (§)", r": \1", "Changing lr from 0.5 to 0.25", "lr=0.25"),
    Rewrite("group", r" of group № to", ":", "Adjusting learning rate of group 0 to 0.5.", "learning rate=0.5"),
)
