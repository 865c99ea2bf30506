"""What loggers, launchers and container runtimes put before a message, such as `[rank0] INFO train.py:12`.

In these regular expressions, `§` stands for any number and `№` for a whole one.
"""

STAMP = "\x03"  # stands where a timestamp was
_LEVEL = (
    r"(?:INFO|DEBUG|WARNING|WARN|ERROR|CRITICAL|FATAL|NOTICE|SUCCESS|TRACE"
    r"|(?<=\[)(?:[Ii]nfo|[Dd]ebug|Warning|[DIW])(?= *\]))"
)
_NAME = r"[\w<][\w./<>§-]{0,99}"
_PLACE = rf"(?:{_NAME}\.(?:py|c[cup]*|hp*|lua|go)(?::| +|\[line: ?|, line |:L)№\]?(?::{_NAME})?|{_NAME}:{_NAME}:№)"
_MESSAGE_WORD = r"(?i:epoch|step|iter|batch|loss|acc|train|val|test|eval)"

# Each is tried at the start of the line, and again after every one that matches.
PREFIXES = (
    rf"\[[^\[\]]*(?:{STAMP}|{_LEVEL}|{_PLACE})(?:(?!{_MESSAGE_WORD} ?§)[^\[\]])*\]",  # [08/26 12:00:00 d2.utils]
    rf"[\[(<]? *{STAMP}(?: +№ +{_PLACE}\]|:? [IWEF](?= )| std(?:out|err) [FP]\b| *[\])>])?",  # glog, kubectl
    # TensorFlow's runtime tells only of itself, so the whole line goes. `tf.Print` and a crash are the exceptions.
    r"(?:[IW] )?(?:\./)?(?:tensorflow|external)/(?!\S*logging_ops)\S+\.(?:cc|h):№\](?! Check failed).*",
    rf"(?:[IWEF] )?[\[(]?{_PLACE}(?: - {_NAME}\(\))?[\])]?",
    r"(?<=- )№:№:№(?= - )",  # the time since the start, after the time of day
    rf"{_NAME}:№ >>",  # LLaMA-Factory
    rf"\((?:{_NAME}:№|[\w§ ]*pid=[^)]*)\)|\[(?:PID|pid):? ?№\]",  # ESPnet, Ray
    rf"\[(?:pod/{_NAME}|__main__|root|\w+(?:\.[\w§]+)+)\]",
    r"\[(?i:rank|default|gpu|worker|proc(?:ess)?|node|cuda)[ :_=]*№(?:/№)?\]|\[№,№\]<std(?:out|err)>",  # torchrun, MPI
    r"Node\[№\]",  # MXNet
    rf"(?!{_MESSAGE_WORD}.?№){_NAME}[-_]№ +\|(?= |$)",  # docker compose
    r"(?:[a-z]+(?:[-.][a-z]+)*-?№(?:[-.][a-z]*№)+|(?:node|worker|host|algo|gpu)-?№|localhost): ",  # pdsh
    rf"№ {_NAME} (?:error|info|debug|warning)(?: |$)",  # ClearML
    r"§s *\t *№ *(?:\t|$)",  # Kaggle
    r"(?:__main__|root|[a-z_]+(?:\.[a-z_§]+)+)(?: - | \| |: (?!§))",  # a logger's name
    rf"[\[(]?(?!{_MESSAGE_WORD}){_NAME}[ \])|:\[-]+(?={STAMP})",  # a host's or a program's name
    # Anything up to a level.
    rf"(?!wandb: )(?:(?!{_MESSAGE_WORD}\W*§)[^{STAMP}%]){{0,80}}?\b{_LEVEL}\b *\]?(?::[^\W\d][\w.§-]*:)?",
    rf"\t?(?:[^\s]{{1,80}}\t){{1,3}}{_LEVEL}\t",  # the same, in columns parted by tabs
)
