"""Greedy decoding with transformers' continuous batching, which caches shared conversation prefixes."""

from itertools import count
from typing import Any

from transformers import ContinuousBatchingConfig, GenerationConfig

from gaslight_eval.errors import GaslightError
from gaslight_eval.runner.backends.local.checkpoint import Checkpoint
from gaslight_eval.runner.backends.local.generation import (
    Completions,
    GenerationRequest,
    StaticBatchingEngine,
)

MODEL_TYPES = ("granite", "llama", "mistral", "olmo2", "phi3", "qwen2", "qwen3", "smollm3")
"""The architectures whose output is tested to equal that of `generate`."""
CACHE_TOKENS = 16_384
PAGE_TOKENS = 32
"""Prefixes are shared in whole pages, and the default of 256 tokens exceeds many prompts."""
MAX_BATCH_TOKENS = 256
"""Without flash attention, each token in a batch attends over the cache of every request in it."""
POLL_INTERVAL_SECONDS = 0.05

# Generation options that do not alter greedy decoding. Continuous batching silently drops most others.
_NEUTRAL_OPTIONS = frozenset(
    {
        "_from_model_config",
        "transformers_version",
        "bos_token_id",
        "eos_token_id",
        "pad_token_id",
        "max_length",
        "max_new_tokens",
        "use_cache",
        "output_attentions",
        "output_hidden_states",
        "do_sample",
        "temperature",
        "top_k",
        "top_p",
        "min_p",
    }
)


def supports_continuous_batching(checkpoint: Checkpoint, temperature: float) -> bool:
    """Return whether continuous batching decodes as `generate` does. It has no per-request seed."""
    return (
        temperature == 0
        and checkpoint.model.config.model_type in MODEL_TYPES
        and not getattr(checkpoint.text_config, "sliding_window", None)
        and not checkpoint.has_length_dependent_rope
        and checkpoint.model.generation_config.to_diff_dict().keys() <= _NEUTRAL_OPTIONS
    )


class ContinuousBatchingEngine:
    name = "continuous_batching"
    concurrency = 16

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._fallback = StaticBatchingEngine(checkpoint, temperature=0)
        self._manager: Any = None
        self._request_counter = count()
        self._submitted: dict[str, GenerationRequest] = {}

    def process_requests(self, requests: list[GenerationRequest]) -> Completions:
        if oversized := [request for request in requests if not _fits_cache(request)]:
            return self._fallback.process_requests(oversized)
        if self._manager is None:
            self._start_manager()
        for request in requests:
            if request not in self._submitted.values():
                request_id = str(next(self._request_counter))
                self._submitted[request_id] = request
                self._manager.add_request(request.prompt_ids, request_id, max_new_tokens=request.max_tokens)
        output = self._manager.get_result(timeout=POLL_INTERVAL_SECONDS)
        if output is None:
            if not self._manager.is_running():
                # The manager drops requests that arrive after an error, so no output reports it.
                cause = self._manager.background_thread_status.fatal_error or "the generation thread exited"
                raise GaslightError(f"continuous batching failed: {cause}")
            return {}
        if output.error is not None:
            raise GaslightError(f"continuous batching failed: {output.error}")
        return {self._submitted.pop(output.request_id): output.generated_tokens}

    def close(self) -> None:
        if self._manager is not None:
            self._manager.stop(hard_stop=True)
            self._manager = None

    def _start_manager(self) -> None:
        """Called on the first request, because the manager's thread blocks interpreter exit until `close`."""
        stop_token_ids = self._checkpoint.stop_token_ids or None
        self._manager = self._checkpoint.model.init_continuous_batching(
            GenerationConfig(do_sample=False, eos_token_id=stop_token_ids),  # type: ignore[no-untyped-call]
            ContinuousBatchingConfig(
                page_size=PAGE_TOKENS,
                num_blocks=CACHE_TOKENS // PAGE_TOKENS,
                max_batch_tokens=MAX_BATCH_TOKENS,
                # Switching can download and run a kernel from the Hub.
                auto_switch_to_flash=False,
            ),
        )
        self._manager.start()


def _fits_cache(request: GenerationRequest) -> bool:
    """Half of the cache is the limit, because the scheduler keeps part of it free."""
    return len(request.prompt_ids) + request.max_tokens <= CACHE_TOKENS // 2
