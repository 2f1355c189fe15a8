import json
import random
import time

import pytest
from ansible_collections.lifeboat.kube.plugins.plugin_utils._diagnosis.quotation import quote
from ansible_collections.lifeboat.kube.plugins.plugin_utils._diagnosis.redaction import Redactor, known_values

SECRET = "wombatSESAME"
KEY_LINE = (SECRET * 6)[:64]


@pytest.mark.parametrize(
    "line",
    [
        f"joining with K10{'0a' * 32}::server:{SECRET} now",
        f"Authorization: Bearer {SECRET}",
        f"sent eyJ{SECRET}.{SECRET}.{SECRET} on",
        f"as token-abcde:{SECRET.lower() * 3} for",
        f"with abcdef.{SECRET.lower()}1234 for",
        f"proxy https://user:{SECRET}@proxy.example:3128 refused",
        f"dial postgres://user:a@{SECRET}@db.example/k3s",
        f"Running command: rke2 [server --etcd-s3-secret-key={SECRET} --cluster-reset]",
        f"rke2 server --token {SECRET} --debug",
        f'"args":["--agent-token","{SECRET}"]',
        f"rke2 server --token 'two {SECRET}'",
        f"AWS_SECRET_ACCESS_KEY={SECRET} and more",
        f"GET /a?X-Amz-Signature={SECRET}&b=c",
        f'{{"secretKey": "two {SECRET}", "bucket": "b"}}',
        f'{{"password":"a\\"{SECRET}"}}',
        f"etcd-s3-secret-key: {SECRET}",
        f"Config{{AccessKey:{SECRET}1 Bucket:b}}",
        f"client-key-data: {SECRET}",
        f"-----BEGIN EC PRIVATE KEY-----\n{SECRET}\n-----END EC PRIVATE KEY-----",
        f"-----BEGIN PRIVATE KEY-----\\n{SECRET}",
        f"    {KEY_LINE}",
    ],
)
def test_a_secret_is_known_by_its_look_however_often_it_is_quoted(line):
    for _ in range(1 if line.endswith(SECRET[:4]) else 3):
        assert SECRET.lower() not in Redactor().text(line).lower(), line
        line = "msg=" + json.dumps(line)


@pytest.mark.parametrize(
    "line",
    [
        "failed to get token: connection refused by the server",
        "please pass --token to complete the restoration",
        "--token-file=/etc/rancher/token --etcd-s3-config-secret-name=a",
        "[invalid bearer token, square/go-jose: error in cryptographic primitive]",
        f"sha256 {'0a' * 32}",
        "https://192.0.2.1:2379/health",
    ],
)
def test_what_is_no_secret_stays(line):
    assert Redactor().text(line) == line


def test_the_boards_secrets_are_known_by_value_in_any_spelling():
    board = [
        {"token": "K10::server:pass word/1", "stored_tokens": ["abc"], "s3": {"secret_key": 'q"uo+te/d'}},
        {"s3": None},
    ]
    redactor = Redactor(known_values(board))
    assert (
        redactor.text('pass word/1 abc abcd q\\"uo+te/d q%22uo%2Bte%2Fd')
        == "[redacted] [redacted] abcd [redacted] [redacted]"
    )


def test_shortening_never_leaves_half_a_secret():
    dice, redactor = random.Random(1), Redactor([SECRET])
    for _ in range(200):
        line = f"{'x' * dice.randrange(400)}{SECRET} cause {'y' * dice.randrange(400)}{SECRET}"
        shown = quote(line, redactor, ["cause"])
        assert "cause" in shown and "womb" not in shown and "SAME" not in shown


@pytest.mark.parametrize(
    "piece",
    ["token: ", "token='", "--", "://a:", "\\", "eyJ", "K10", "A", "A ", "-----BEGIN PRIVATE KEY-----\n", "token-"],
)
def test_no_text_makes_it_slow(piece):
    started = time.process_time()
    Redactor().text(piece * (100_000 // len(piece)))
    assert time.process_time() - started < 2
