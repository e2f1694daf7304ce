"""Static batching with transformers' `generate`, which supports every architecture and sampling option."""

import inspect
from dataclasses import dataclass
from typing import Protocol

import torch
from transformers import (
    GenerationConfig,
    LogitsProcessor,
    LogitsProcessorList,
    MinPLogitsWarper,
    TemperatureLogitsWarper,
    TopKLogitsWarper,
    TopPLogitsWarper,
)

from gaslight_eval.errors import GaslightError
from gaslight_eval.runner.backends.local.checkpoint import Checkpoint

CPU_BATCH_SIZE = 16
GPU_BATCH_SIZE = 64


@dataclass(frozen=True, eq=False)
class GenerationRequest:
    prompt_ids: list[int]
    max_tokens: int
    seed: int


type Completions = dict[GenerationRequest, list[int]]
"""The generated token ids of each finished request, including the stop token."""


class Engine(Protocol):
    name: str
    concurrency: int

    def process_requests(self, requests: list[GenerationRequest]) -> Completions:
        """Work on the pending `requests` (oldest first) and return those that finished, possibly none."""

    def close(self) -> None: ...


def resolve_temperature(defaults: GenerationConfig, temperature: float | None) -> float:
    """Return `temperature`, or the model's default if it is None. 0 means greedy decoding."""
    if temperature is None and defaults.do_sample:
        return 1.0 if defaults.temperature is None else float(defaults.temperature)
    return float(temperature or 0)


class SeededSampler(LogitsProcessor):
    """Makes greedy decoding sample each row from its own seed, independently of the rest of the batch.

    `generate` has one random stream per batch. This uses the Gumbel-max trick instead: the argmax of
    probabilities divided by Exponential(1) noise is a sample. No value is copied from the device.
    """

    def __init__(self, defaults: GenerationConfig, temperature: float, seeds: list[int]) -> None:
        self._seeds = seeds
        self._step = 0
        self._warpers = LogitsProcessorList([TemperatureLogitsWarper(temperature)])
        if defaults.top_k:
            self._warpers.append(TopKLogitsWarper(defaults.top_k))
        if defaults.top_p:
            self._warpers.append(TopPLogitsWarper(defaults.top_p))
        if defaults.min_p:
            self._warpers.append(MinPLogitsWarper(defaults.min_p))

    def __call__(self, input_ids: torch.LongTensor, scores: torch.FloatTensor) -> torch.FloatTensor:
        noise, generator = torch.empty_like(scores), torch.Generator(scores.device)
        for row_noise, seed in zip(noise, self._seeds, strict=True):
            row_noise.exponential_(generator=generator.manual_seed(seed + self._step))
        self._step += 1
        probabilities = self._warpers(input_ids, scores).softmax(-1)
        return probabilities / noise.clamp_min(torch.finfo(noise.dtype).tiny)  # type: ignore[return-value]


class StaticBatchingEngine:
    name = "generate"

    def __init__(self, checkpoint: Checkpoint, temperature: float) -> None:
        self._model = checkpoint.model
        self._temperature = temperature
        self._stop_token_ids = checkpoint.stop_token_ids
        self._pad_token_id = checkpoint.tokenizer.pad_token_id or 0
        batch_size = CPU_BATCH_SIZE if self._model.device.type == "cpu" else GPU_BATCH_SIZE
        self._batch_size = batch_size if _supports_padding(checkpoint) else 1
        # More requests than one batch holds, so that a batch can be chosen by prompt length.
        self.concurrency = 2 * batch_size

    def process_requests(self, requests: list[GenerationRequest]) -> Completions:
        oldest = requests[0]
        # `generate` takes one max_new_tokens, and a larger one could overrun a row's context window.
        candidates = [request for request in requests if request.max_tokens == oldest.max_tokens]
        candidates.sort(key=lambda request: abs(len(request.prompt_ids) - len(oldest.prompt_ids)))
        batch = candidates[: self._batch_size]
        try:
            rows = self._generate_batch(batch)
        except torch.OutOfMemoryError:
            if len(batch) == 1:
                raise GaslightError(
                    f"{self._model.device} is out of memory at batch size 1, "
                    f"with a prompt of {len(oldest.prompt_ids):,} tokens"
                ) from None
            self._batch_size = len(batch) // 2
            return {}
        return {request: self._strip_padding(request, row) for request, row in zip(batch, rows, strict=True)}

    def close(self) -> None:
        """This engine holds no thread or cache between batches."""

    def _generate_batch(self, batch: list[GenerationRequest]) -> list[list[int]]:
        prompts = [request.prompt_ids for request in batch]
        width = max(map(len, prompts))
        # A repetition penalty also counts masked tokens, so pad with a token that is in the prompt.
        input_ids = [prompt[:1] * (width - len(prompt)) + prompt for prompt in prompts]
        attention_mask = [[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts]
        processors = LogitsProcessorList()
        if self._temperature:
            seeds = [request.seed for request in batch]
            processors.append(SeededSampler(self._model.generation_config, self._temperature, seeds))
        output_ids = self._model.generate(
            input_ids=torch.tensor(input_ids, device=self._model.device),
            attention_mask=torch.tensor(attention_mask, device=self._model.device),
            max_new_tokens=batch[0].max_tokens,
            do_sample=False,
            num_beams=1,
            num_return_sequences=1,
            return_dict_in_generate=False,
            logits_processor=processors,
            eos_token_id=self._stop_token_ids or None,
            pad_token_id=self._pad_token_id,
        )
        return list(output_ids[:, width:].tolist())

    def _strip_padding(self, request: GenerationRequest, token_ids: list[int]) -> list[int]:
        for index, token_id in enumerate(token_ids):
            if token_id in self._stop_token_ids:
                return token_ids[: index + 1]
        if len(token_ids) < request.max_tokens:
            raise GaslightError(
                f"generation ended after {len(token_ids)} of {request.max_tokens} tokens without a stop "
                "token: hf/ does not support the stopping criteria in the model's generation_config.json"
            )
        return token_ids


def _supports_padding(checkpoint: Checkpoint) -> bool:
    """Return False if left padding could shift positions, or enter a recurrent or convolutional state."""
    model = checkpoint.model
    layer_types = getattr(checkpoint.text_config, "layer_types", None) or ()
    return (
        "position_ids" in inspect.signature(model.forward).parameters
        and set(layer_types) <= {"full_attention", "sliding_attention"}
        and not any(isinstance(module, torch.nn.Conv1d) for module in model.modules())
        and not checkpoint.has_length_dependent_rope
    )
