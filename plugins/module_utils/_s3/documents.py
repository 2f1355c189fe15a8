"""S3's XML and its two ways of writing a time."""

from __future__ import annotations

import calendar
import email.utils
import time
from xml.etree import ElementTree
from xml.etree.ElementTree import Element


def parse(body: bytes) -> Element:
    """Return the root, without namespaces. Its tag is empty if the body is not XML."""
    try:
        # S3 sends white space to keep a slow answer alive, and never a DTD.
        root = Element("") if b"<!DOCTYPE" in body else ElementTree.fromstring(body.strip())
    except (ElementTree.ParseError, ValueError, LookupError):
        return Element("")
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def completion(etags: list[str]) -> bytes:
    root = Element("CompleteMultipartUpload", xmlns="http://s3.amazonaws.com/doc/2006-03-01/")
    for number, etag in enumerate(etags, 1):
        part = ElementTree.SubElement(root, "Part")
        ElementTree.SubElement(part, "PartNumber").text = str(number)
        ElementTree.SubElement(part, "ETag").text = etag
    return ElementTree.tostring(root, encoding="unicode").encode()


def iso_time(text: str) -> int:
    """Raises ValueError."""
    return calendar.timegm(time.strptime(text[:19], "%Y-%m-%dT%H:%M:%S"))


def http_time(text: str) -> int | None:
    try:
        return calendar.timegm(email.utils.parsedate_to_datetime(text).utctimetuple())
    except (TypeError, ValueError, OverflowError):
        return None
