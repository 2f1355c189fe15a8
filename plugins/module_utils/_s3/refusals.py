"""What a server's error answer means, and which option cures it."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass

from .._errors import LifeboatError
from .._units import duration_text
from . import documents
from .failures import Transient
from .settings import REGION
from .signing import Keys
from .transport import Response, Route

CLOCK_FIX = "Set the clock of this host or of the server, whichever is wrong: timedatectl set-ntp true"
_BUSY_STATUSES = {408, 429, 500, 502, 503, 504}
_BUSY = {"InternalError", "SlowDown", "ServiceUnavailable", "RequestTimeout", "IncompleteBody", "OperationAborted"}
_WRONG_REGION = {"InvalidRegion", "IllegalLocationConstraintException", "PermanentRedirect"}
# Cloudflare R2 and Google have names for a lock. AWS and MinIO say it in the text.
_LOCKED = re.compile(
    "ObjectLocked|RetentionPolicyNotMet|ObjectUnderActiveHold|protected by object lock|WORM protected", re.IGNORECASE
)
_KNOWN = {
    name: (code, fix)
    for names, code, fix in (
        ("NoSuchBucket", "s3_bucket_missing", "Create the bucket, or correct bucket, endpoint_url or bucket_lookup."),
        ("InvalidBucketName", "s3_settings_invalid", "Correct bucket."),
        ("InvalidAccessKeyId", "s3_denied", "Check access_key. Temporary keys also need session_token."),
        (
            "SignatureDoesNotMatch",
            "s3_denied",
            "Check secret_key. If it is right, check region, and that no proxy rewrites the Host header or the path.",
        ),
        (
            "ExpiredToken InvalidToken InvalidTokenId TokenRefreshRequired",
            "s3_denied",
            "Set session_token to a current one that belongs to access_key. Permanent keys take none.",
        ),
        ("InvalidObjectState", "s3_denied", "The object is archived. Restore it from its storage class first."),
        (
            "XMinioStorageFull XMinioAdminBucketQuotaExceeded QuotaExceeded",
            "s3_denied",
            "Free some space in the bucket, or raise its quota.",
        ),
        (
            "XAmzContentSHA256Mismatch BadDigest InvalidPart",
            "s3_corrupt",
            "The file changed while it was sent, or the data was damaged on the way. Check proxy, and run again.",
        ),
        ("PreconditionFailed", "s3_corrupt", "The object was replaced while it was read. Run again."),
        ("NoSuchUpload", "s3_corrupt", "Something aborted the upload. Run again."),
        ("NoSuchKey", "snapshot_missing", "Check the name and prefix. lifeboat.kube.s3_info lists what is there."),
    )
    for name in names.split()
}


class Refusal(LifeboatError):
    """An answer that another try would not change."""

    def __init__(self, message: str, fix: str, code: str, answer: Answer) -> None:
        super().__init__(message, fix, code)
        self.answer = answer


@dataclass(frozen=True)
class Answer:
    status: int
    # S3's name for the error. Empty if the body is not S3's, or if there is none, as after HEAD.
    name: str
    text: str
    # The region that the server asks for, if it names one.
    region: str
    skew: int | None
    wants_tls: bool


def clock_skew(response: Response) -> int | None:
    """By how many seconds this host's clock is ahead of the server's."""
    theirs = documents.http_time(response.headers.get("date", ""))
    return None if theirs is None else int(time.time()) - theirs


def skew_text(skew: int) -> str:
    return f"This host's clock is {duration_text(abs(skew))} {'ahead of' if skew > 0 else 'behind'} the S3 server's."


def read(response: Response, body: bytes, keys: Keys | None) -> Answer:
    root = documents.parse(body)
    name, text = (root.findtext(tag, "") if root.tag == "Error" else "" for tag in ("Code", "Message"))
    if keys:
        name, text = keys.hide_in(name), keys.hide_in(text)
    expected = re.search(r"expecting '([^']+)'", text)
    region = root.findtext("Region") or response.headers.get("x-amz-bucket-region") or (expected[1] if expected else "")
    return Answer(
        status=response.status,
        name=_one_line(name),
        text=_one_line(text),
        region=region if REGION.fullmatch(region) else "",
        skew=clock_skew(response),
        wants_tls=response.status == 400 and not name and b"HTTPS" in body,
    )


def explain(answer: Answer, route: Route, *, action: str, permission: str, region: str, signed: bool) -> LifeboatError:
    said = ": ".join(filter(None, (answer.name or f"HTTP {answer.status}", answer.text)))
    message = f"Could not {action}: {route} answered {said}."

    def refusal(code: str, fix: str, more: str = "") -> Refusal:
        return Refusal(f"{message} {more}".strip(), fix, code, answer)

    if answer.name in _KNOWN:
        return refusal(*_KNOWN[answer.name])
    if _LOCKED.search(said):
        return refusal("s3_denied", "Wait until the bucket's lock on it has ended, or lift the hold.", "It is locked.")
    if answer.name in _BUSY or answer.status in _BUSY_STATUSES:
        return Transient(message, f"{route.fix} To wait longer, raise timeout.")
    if answer.name == "RequestTimeTooSkewed":
        return refusal("s3_clock_skew", CLOCK_FIX, skew_text(answer.skew) if answer.skew else "")
    redirected = answer.status // 100 == 3
    elsewhere = answer.region not in ("", region)
    if answer.name in _WRONG_REGION or (elsewhere and (redirected or answer.name == "AuthorizationHeaderMalformed")):
        wanted = answer.region if elsewhere else "the bucket's region"
        fix = f"Set region to {wanted}. If endpoint_url names a region, it must be the same."
        return refusal("s3_region", fix, f"The request was for region {region}.")
    if redirected:
        fix = "Set endpoint_url to the S3 API's own address, with the right scheme."
        return refusal("s3_settings_invalid", fix, "Lifeboat follows no redirect.")
    if answer.wants_tls:
        return refusal("s3_tls", "Start endpoint_url with https://, or unset insecure.", "It expects TLS.")
    if answer.status in (401, 403) or answer.name == "AccessDenied":
        if not signed:
            return refusal("s3_denied", "Set access_key and secret_key, or instance_profile.", "No keys were given.")
        also = "" if answer.name else f" The answer may not be S3's own. {route.fix}"
        return refusal("s3_denied", f"Allow {permission} for access_key, or check bucket and prefix.{also}")
    if not answer.name:
        return not_s3(route, action, f"HTTP {answer.status}", answer)
    return refusal("s3_settings_invalid", "Check endpoint_url, bucket, prefix, region and bucket_lookup.")


def not_s3(route: Route, action: str, what: str, answer: Answer | None = None) -> LifeboatError:
    message = f"Could not {action}: {route} answered with {what}, and not as S3 does."
    fix = "Set endpoint_url to the S3 API, not to a web console or a bucket's own name. Check bucket_lookup and proxy."
    return Refusal(message, fix, "s3_unreachable", answer) if answer else LifeboatError(message, fix, "s3_unreachable")


def _one_line(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text.split())))[:300].rstrip(".")
