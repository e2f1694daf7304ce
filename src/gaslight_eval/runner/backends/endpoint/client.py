"""The HTTP client for chat completions.

It sends the same request as the openai SDK (a test compares them). The SDK itself takes most of a second to
import and five times the CPU per call, which exceeds one core at 1,000 calls per second.
"""

import socket
import ssl
from collections.abc import Mapping
from contextlib import suppress

import aiohttp
import certifi
from yarl import URL

from gaslight_eval.runner.backends.endpoint.config import EndpointConfig
from gaslight_eval.runner.backends.endpoint.network_policy import (
    get_environment_proxy,
    is_loopback_url,
    remove_private_headers,
)
from gaslight_eval.storage.json_io import MAX_LINE_BYTES

MAX_RESPONSE_BYTES = MAX_LINE_BYTES
"""Measured after decompression. The journal can't store a larger reply."""
_CONNECT_TIMEOUT_SECONDS = 10.0
_HEADERS = {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "gaslight-eval"}
# A NAT or load balancer drops a connection that is idle while the model reasons. Linux's default idle time
# before the first probe is two hours. macOS names that option TCP_KEEPALIVE.
_KEEPALIVE_SECONDS = 30
_KEEPALIVE_OPTIONS = ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL")


class ResponseTooLargeError(aiohttp.ClientError):
    """A response body exceeds `MAX_RESPONSE_BYTES`."""


def _create_socket(address_info: aiohttp.AddrInfoType) -> socket.socket:
    tcp_socket = socket.socket(*address_info[:3])
    # Each platform supports a subset of the options.
    with suppress(OSError):
        tcp_socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name in _KEEPALIVE_OPTIONS:
        with suppress(AttributeError, OSError):
            tcp_socket.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _KEEPALIVE_SECONDS)
    return tcp_socket


async def _read_body(response: aiohttp.ClientResponse) -> bytes:
    chunks, byte_count, stream = [], 0, response.content
    while not stream.at_eof():
        chunks.append(chunk := await stream.readany())
        if (byte_count := byte_count + len(chunk)) > MAX_RESPONSE_BYTES:
            response.close()
            raise ResponseTooLargeError(f"the response exceeds the limit of {MAX_RESPONSE_BYTES:,} bytes")
    return b"".join(chunks)


def _create_ssl_context() -> ssl.SSLContext:
    """Trust the system's and certifi's certificates, since Python on macOS ships none. Slow to load."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


class HttpClient:
    """Must be created inside the event loop that uses it."""

    def __init__(self, config: EndpointConfig, timeout: float) -> None:
        self._parent_url = URL(config.base_url).parent
        self._url = (URL(config.base_url) / "chat/completions").with_query(config.query)
        # Looked up once: aiohttp's `trust_env` would do it for each request, in a thread.
        proxy = None if is_loopback_url(config.base_url) else get_environment_proxy(config.base_url)
        is_plain_http = self._url.scheme == "http" and not proxy
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, ssl=True if is_plain_http else _create_ssl_context(), socket_factory=_create_socket
            ),
            headers=_HEADERS | config.headers,
            proxy=proxy,
            # aiohttp itself drops `Authorization` on a cross-origin redirect.
            middlewares=[self._filter_headers] if config.headers.keys() - {"Authorization"} else [],
            timeout=aiohttp.ClientTimeout(
                total=timeout, sock_connect=min(timeout / 2, _CONNECT_TIMEOUT_SECONDS)
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def _filter_headers(
        self, request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        if request.url.origin() != self._url.origin():
            remove_private_headers(request.headers)
        return await handler(request)

    async def post_completion(self, body: bytes) -> tuple[int, Mapping[str, str], bytes]:
        """Return the status, headers and body. Raises `aiohttp.ClientError` or `TimeoutError`."""
        async with self._session.post(self._url, data=body) as response:
            return response.status, response.headers, await _read_body(response)

    async def get_sibling_path(self, path: str) -> bytes:
        """GET `path` relative to the parent of the base URL, such as `/api/ps` for `/v1`."""
        async with self._session.get(self._parent_url / path, raise_for_status=True) as response:
            return await _read_body(response)

    async def close(self) -> None:
        await self._session.close()
