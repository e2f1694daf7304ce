"""Reads Ollama's context length.

When a reply fills the context, Ollama silently discards the start of the conversation. Only its native API
reports the context length, not the OpenAI-compatible one.
"""

import aiohttp
import msgspec
from msgspec import Struct

from gaslight_eval.runner.backends.endpoint.client import HttpClient
from gaslight_eval.storage.json_io import JSON_DECODE_ERRORS

SYSTEM_FINGERPRINT = b'"fp_ollama"'


class _LoadedModel(Struct):
    name: str
    context_length: int = 0


class _ProcessList(Struct):
    models: list[_LoadedModel]


async def fetch_context_length(client: HttpClient, model: str) -> int:
    """The context length of `model`, or 0 if the native API is unreachable, as behind a gateway."""
    try:
        processes = msgspec.json.decode(await client.get_sibling_path("api/ps"), type=_ProcessList)
    except (aiohttp.ClientError, TimeoutError, *JSON_DECODE_ERRORS):
        return 0
    names = (model.lower(), f"{model.lower()}:latest")
    return next((loaded.context_length for loaded in processes.models if loaded.name.lower() in names), 0)
