"""Our signatures against botocore's."""

import calendar
import hashlib
import random
import time
from urllib.parse import quote

import pytest
from ansible_collections.lifeboat.kube.plugins.module_utils._s3 import signing
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

ASCII = "abXY09 -_.~+=&%/:;,*'()!$@"
ODD = [*ASCII, *'?#[]\\"<>^`{|}\t\n', "é", "日", "🛟", "//", "/../", "%2F", "  "]


@pytest.mark.parametrize("seed", range(4))
def test_signatures_agree_with_botocore(seed):
    rng = random.Random(seed)

    def text(alphabet):
        return "".join(rng.choices(alphabet, k=rng.randrange(12)))

    for _ in range(150):
        keys = signing.Keys("AK" + text("AB12"), "s" + text(ASCII + "é"), rng.choice(["", text("ab+/=")]))
        method, region = rng.choice(["GET", "HEAD", "PUT", "POST", "DELETE"]), rng.choice(["us-east-1", "auto", "fr"])
        host, body = rng.choice(["s3.test", "s3.test:9000", "[::1]:9000"]), rng.randbytes(rng.randrange(3))
        path = quote("/etcd/" + text(ODD))
        query = {rng.choice(["a", "a-b", "A", "prefix", "é"]): text(ODD) for _ in range(rng.randrange(4))}
        headers = {f"X-Amz-Meta-{rng.choice(['a', 'a-b', 'Z'])}": text(ASCII) for _ in range(rng.randrange(3))}

        theirs = AWSRequest(method, f"http://{host}{path}", dict(headers), body, query)
        S3SigV4Auth(Credentials(*vars(keys).values()), "s3", region).add_auth(theirs)
        now = calendar.timegm(time.strptime(theirs.headers["X-Amz-Date"], "%Y%m%dT%H%M%SZ"))
        target, sha256 = f"{path}?{signing.encode_query(query)}", hashlib.sha256(body).hexdigest()
        ours = signing.sign(keys, region, method, target, {"Host": host, **headers}, sha256, now)
        assert ours["authorization"] == theirs.headers["Authorization"], (target, headers)
