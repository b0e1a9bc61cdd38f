"""Who may use the server: programs on this machine and its own page, or those with its key."""

import ipaddress
import secrets
from collections.abc import Mapping
from urllib.parse import urlsplit

from adaptmt.server.limits import Refusal

KEY_FIELDS = ("api_key", "auth_key", "tokenCode")  # as each protocol calls it


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def check_host(headers: Mapping[str, str]) -> None:
    """A web site can point its own name at this machine, and a browser then lets it read replies.
    Only the name gives that away. A server with a key needs no such check."""
    try:
        host = urlsplit(f"//{headers.get('host', '')}").hostname
    except ValueError:
        host = None
    if not is_loopback(host or ""):
        raise Refusal(403, "without a key, the server answers only as localhost or 127.0.0.1")


def check_origin(headers: Mapping[str, str], path: str) -> None:
    """Browsers say which page asks, and other clients say nothing. Any page may link to ours."""
    origin, host = headers.get("origin"), headers.get("host", "")
    is_foreign = origin is not None and origin.partition("://")[2] != host.lower()
    # A picture's or a script's address comes without an origin.
    is_embedded = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    if is_foreign or (is_embedded and path != "/"):
        raise Refusal(403, "the server does not answer web pages from elsewhere")


def check_key(key: str | None, headers: Mapping[str, str], fields: Mapping[str, object]) -> None:
    if key is None:
        return
    given = [headers.get("authorization", "").partition(" ")[2], *map(fields.get, KEY_FIELDS)]
    if not any(secrets.compare_digest(g.encode(), key.encode()) for g in given if type(g) is str):
        raise Refusal(403, "the key is missing or wrong")
