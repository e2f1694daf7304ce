"""Decides where credentials may be sent. The chat, batch and Inspect HTTP clients share these rules."""

from collections.abc import MutableMapping
from ipaddress import ip_address
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

_PUBLIC_HEADERS = frozenset(
    {
        "accept",
        "accept-encoding",
        "connection",
        "content-length",
        "content-type",
        "host",
        "transfer-encoding",
        "user-agent",
    }
)


def is_loopback_url(url: str) -> bool:
    """Whether `url` is on this machine. No name is resolved, since DNS answers can change."""
    hostname = urlsplit(url).hostname or ""
    try:
        address = ip_address(hostname)
    except ValueError:
        return hostname.removesuffix(".") == "localhost"
    # Servers print their bind address, such as 0.0.0.0, and a connection to that stays on this machine.
    return address.is_loopback or address.is_unspecified


def is_remote_cleartext_url(url: str) -> bool:
    """Whether a request to `url` leaves this machine unencrypted."""
    return urlsplit(url).scheme == "http" and not is_loopback_url(url)


def get_environment_proxy(url: str, fallback_scheme: str = "") -> str | None:
    """The proxy that the environment configures for `url`, even if `url` is a loopback address."""
    parts, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get(fallback_scheme)
    if not proxy or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def remove_private_headers(headers: MutableMapping[str, str]) -> None:
    """Any custom header can hold a credential, but HTTP clients drop only `Authorization` on a redirect."""
    for name in {name.lower() for name in headers} - _PUBLIC_HEADERS:
        del headers[name]
