import pytest

from logbridge import Note, Run, Series
from logbridge.model.notices import Notice
from logbridge.transform.masking import mask_run, mask_text

# Put together here, so that no scanner takes this file for a leak.
OPAQUE = "a1B2c3D4" * 5
PEM = "PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("Namespace(lr=0.1, hf_token='{}', seed=1)", "short"),
        ("Args(api_key={}, seed=1)", "abc"),
        ("Args(seed=1, api_key={})", "abc"),
        ('{{"db": {{"password": "{}"}}}}', "two words, and more"),
        ('"{{\\"apiKey\\": \\"{}\\"}}"', "abc"),
        ("db.password: {}\nlr: 3", "123456"),
        ("export WANDB_API_KEY={}", OPAQUE),
        ("AWS_SECRET_ACCESS_KEY={} python train.py", "ab/cd+ef"),
        ("env=SMTP_PASS={};user=me", "hunter"),
        ("PGPASSWORD={} psql", "hunter"),
        ("password: {} for the database", "nothings"),
        ("python train.py --hub-token {} --lr 3", "abc"),
        ("['train.py', '--api_key', '{}']", "abc"),
        ("| wandb_key | {} |", "abc"),
        ("  api_key ............ {}", "abc"),
        ("my_service_token = {}", OPAQUE),
        ("İİİ api_token={} x", OPAQUE * 20),
        ("wandb.login(key='{}')", OPAQUE),
        ("+ wandb login {}", OPAQUE),
        ("Authorization: Basic {}", "dXNlcjpwYXNz"),
        ("curl -H 'X: Bearer {}'", OPAQUE),
        ("postgresql://me:{}@db:5432/x", "p@ss:word"),
        ("https://{}@git.example/x.git", OPAQUE),
        ("https://bucket.example/a.log?X-Amz-Signature={}&X-Amz-Date=1", "abc"),
        ("https://host.example/a?x=1&access_token={}&y=2", "abc"),
        ("https://hooks.slack.com/services/{}", "T0/B0/abc"),
        ("logged in with {}.", "hf_" + OPAQUE),
        ("\x1b[32m{}\x1b[0m", "ghp_" + OPAQUE),
        ("using {}", "sk-proj-" + OPAQUE),
        ("id {} ok", "AKIA" + "A1" * 8),
        ("cookie {}", f"eyJ{OPAQUE}.eyJ{OPAQUE}.{OPAQUE}"),
        (f"-----BEGIN RSA {PEM}{{}}-----END RSA {PEM}", f"\n{OPAQUE}\n{OPAQUE}\n"),
    ],
)
def test_only_the_credential_is_hidden(template, secret):
    masked = mask_text(template.format(secret))
    assert masked == template.format("***")
    assert mask_text(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "step 5 tokens_per_s=5120.5 tokens: 100 ms/token: 0.31 token=512 loss_per_token=0.123456789012",
        "eos_token='</s>', pad_token=<pad>, bos_token='<|begin_of_text|>', mask_token=[MASK], eos_token_id=2",
        "hub_token=<HUB_TOKEN>, use_auth_token=True, hf_token=None, api_key='', password: null",
        "api_key: ${oc.env:KEY}",
        "sort_key=length, metric_key: accuracy, key=value, num_key_value_heads=8, missing key: layer1.0.conv1.weight",
        "KeyError: 'the password is wrong', Unexpected key encoder.layers.10.attention.weight",
        "forward_pass: 12ms, backward_pass=slow, pass: 3, bypass=always, pass@1: 0.3, PWD=/home/me",
        "tokenizer=llama3-8b-instruct-2024 task-0123456789abcdefghijklmnop hf_model=bert",
        "http://127.0.0.1:6006/a?tag=loss git@example.org:a/b ssh://git@example.org/x",
        "commit 0123456789abcdef0123456789abcdef01234567",
        "next token: beautiful",
        "MLflow refused the credentials: set MLFLOW_TRACKING_TOKEN",
        "logs/secret: no such file or folder",
        "there is no setting 'api_key': choose from a, b",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask_text(text) == text


def test_every_text_of_a_run_is_masked_and_counted():
    token = "hf_" + OPAQUE
    params = {"hub.token": "abc", "env": [{"DB_PASSWORD": 1234}], "argv": ["--password", "x", "--lr", "3"]}
    kept = {"eos_token": "</s>", "max_token": 512, "hf_token": None, "use_auth_token": True, "tokens_per_s": 5}
    run = Run("a", {"loss": Series([1], [1])}, params | kept, {"note": token}, [Note("error", f"401 for {token}")])
    run.source = "https://me:pw@host.example/a.log"
    run.notices = [Notice("unread", "lines", sample=f"3 {token}")]
    masked = mask_run(run)
    hidden = {"hub.token": "***", "env": [{"DB_PASSWORD": "***"}], "argv": ["--password", "***", "--lr", "3"]}
    assert masked.params == hidden | kept
    assert (masked.tags, masked.notes[0].text) == ({"note": "***"}, "401 for ***")
    assert masked.source == "https://me:***@host.example/a.log"
    assert masked.notices[0].sample == "3 ***"
    assert (masked.notices[1].kind, masked.notices[1].count) == ("masked", 6)
    assert run.params["hub.token"] == "abc"
