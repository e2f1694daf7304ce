"""The `Model` implementation, which runs an engine over all pending calls in a worker thread."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from typing import Any

import torch

from gaslight_eval.benchmark.calls import Call, ChatMessage
from gaslight_eval.errors import GaslightError, Parameter
from gaslight_eval.runner.backends.local.chat_template import ChatTemplate
from gaslight_eval.runner.backends.local.checkpoint import Checkpoint, load_checkpoint
from gaslight_eval.runner.backends.local.continuous_batching import (
    ContinuousBatchingEngine,
    supports_continuous_batching,
)
from gaslight_eval.runner.backends.local.generation import (
    Engine,
    GenerationRequest,
    StaticBatchingEngine,
    resolve_temperature,
)
from gaslight_eval.runner.context_limits import ContextOverflowError
from gaslight_eval.runner.model import CallFailed
from gaslight_eval.runs.records import SYSTEM_FOLDED, Reply, Settings


def create_engine(checkpoint: Checkpoint, temperature: float) -> Engine:
    """Use continuous batching on a CPU, where `speed.local` measures it as faster than `generate`."""
    if checkpoint.model.device.type == "cpu" and supports_continuous_batching(checkpoint, temperature):
        return ContinuousBatchingEngine(checkpoint)
    return StaticBatchingEngine(checkpoint, temperature)


class LocalModel:
    """A chat model from the Hugging Face Hub or a directory. The constructor loads the weights."""

    def __init__(self, name_or_path: str, settings: Settings, dtype: str | None = None) -> None:
        self._settings = settings
        self._checkpoint = checkpoint = load_checkpoint(name_or_path, dtype)
        if settings.max_tokens is None and checkpoint.context_window is None:
            raise GaslightError(t"{name_or_path} declares no context window: set {Parameter('max_tokens')}")
        self._template = ChatTemplate(checkpoint.tokenizer, settings)
        temperature = resolve_temperature(checkpoint.model.generation_config, settings.temperature)
        self._engine = create_engine(checkpoint, temperature)
        self._pending: dict[GenerationRequest, asyncio.Future[list[int]]] = {}
        self._executor = ThreadPoolExecutor(max_workers=1)
        self._engine_task: asyncio.Task[None] | None = None
        self._is_closed = False
        # A thread cannot be interrupted and a forward pass can take many seconds, so check at each layer.
        for module in checkpoint.model.modules():
            if isinstance(module, torch.nn.ModuleList):
                for layer in module:
                    layer.register_forward_pre_hook(self._raise_if_closed)

    @property
    def concurrency(self) -> int:
        return self._engine.concurrency

    @property
    def settings(self) -> Settings:
        if self._template.is_system_folded:
            return self._settings.with_adaptations(SYSTEM_FOLDED)
        return self._settings

    @property
    def provenance(self) -> dict[str, str]:
        return {"backend": "transformers", "engine": self._engine.name, **self._checkpoint.provenance}

    async def generate_reply(self, call: Call, messages: list[ChatMessage]) -> Reply:
        prompt = self._template.render_prompt(messages)
        request = self._build_request(call, self._template.encode_prompt(prompt))
        self._pending[request] = future = asyncio.get_running_loop().create_future()
        if self._engine_task is None or self._engine_task.done():
            self._engine_task = asyncio.create_task(self._run_engine())
        try:
            token_ids = await future
        finally:
            del self._pending[request]
        has_stop_token = token_ids[-1] in self._checkpoint.stop_token_ids
        return Reply(
            call.id,
            self._template.decode_reply(prompt, token_ids[:-1] if has_stop_token else token_ids),
            finish_reason="stop" if has_stop_token else "length",
            prompt_tokens=len(request.prompt_ids),
            completion_tokens=len(token_ids),
        )

    async def close(self) -> None:
        self._is_closed = True
        if self._engine_task:
            self._engine_task.cancel()
        for future in self._pending.values():
            future.cancel()
        self._executor.shutdown()
        self._engine.close()

    def _build_request(self, call: Call, prompt_ids: list[int]) -> GenerationRequest:
        context_window = self._checkpoint.context_window
        if context_window and len(prompt_ids) >= context_window:
            raise ContextOverflowError(
                t"the prompt of {len(prompt_ids):,} tokens fills the model's context window of "
                t"{context_window:,}; lower {Parameter('max_tokens')} to shorten earlier replies"
            )
        limits = (self._settings.max_tokens, context_window and context_window - len(prompt_ids))
        seed = int.from_bytes(sha256(f"{self._settings.seed} {call.id}".encode()).digest()[:7])
        return GenerationRequest(prompt_ids, min(limit for limit in limits if limit), seed)

    async def _run_engine(self) -> None:
        loop = asyncio.get_running_loop()
        while requests := [request for request, future in self._pending.items() if not future.done()]:
            try:
                completions = await loop.run_in_executor(
                    self._executor, self._engine.process_requests, requests
                )
            except Exception as error:
                for future in self._pending.values():
                    if not future.done():
                        future.set_exception(error)
                return
            for request, future in self._pending.items():
                if request in completions and not future.done():
                    future.set_result(completions[request])

    def _raise_if_closed(self, *_: Any) -> None:
        if self._is_closed:
            raise CallFailed("the model is closed")
