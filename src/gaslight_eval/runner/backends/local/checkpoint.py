"""Loads a model and its tokenizer, and selects the device and dtype."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from logging import CRITICAL
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub.errors import GatedRepoError, HFValidationError, RepositoryNotFoundError
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging
from transformers.utils.hub import cached_file

from gaslight_eval.errors import GaslightError, Parameter

SAMPLING_OPTIONS = ("do_sample", "temperature", "top_k", "top_p", "min_p", "repetition_penalty")
DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


@dataclass(frozen=True)
class Checkpoint:
    """A loaded model. transformers selects the classes at run time, so they have no static types."""

    model: Any
    tokenizer: Any
    provenance: dict[str, str]

    @property
    def text_config(self) -> Any:
        return self.model.config.get_text_config()

    @property
    def context_window(self) -> int | None:
        """The maximum sequence length in tokens, or None if the architecture has no limit."""
        config = self.text_config
        return getattr(config, "max_position_embeddings", None) or getattr(config, "max_seq_len", None)

    @property
    def stop_token_ids(self) -> list[int]:
        configured_ids = self.model.generation_config.eos_token_id
        token_ids = configured_ids if isinstance(configured_ids, list) else [configured_ids]
        # Fine-tunes often keep the base generation config and set the end-of-turn token in the tokenizer.
        return sorted({*token_ids, self.tokenizer.eos_token_id} - {None})

    @property
    def has_length_dependent_rope(self) -> bool:
        """Whether the rotary position embedding depends on the longest sequence in the batch."""
        rope_parameters = str(getattr(self.text_config, "rope_parameters", None))
        return "dynamic" in rope_parameters or "longrope" in rope_parameters


def load_checkpoint(name_or_path: str, dtype: str | None = None) -> Checkpoint:
    """Load a Hub id or a directory, in `dtype` if given. Remote code is never executed."""
    if dtype and dtype not in DTYPES:
        raise GaslightError(f"dtype must be one of {', '.join(DTYPES)} for hf/, got {dtype!r}")
    # Continuous batching logs a traceback when it is interrupted. Its errors are raised from its results.
    logging.set_verbosity(CRITICAL)
    with _translate_load_errors(name_or_path):
        config_path = Path(str(cached_file(name_or_path, "config.json")))
        config = AutoConfig.from_pretrained(name_or_path, trust_remote_code=False)
        if config.is_encoder_decoder:
            raise GaslightError(f"{name_or_path} is an encoder-decoder model; hf/ requires decoder-only")
        tokenizer: Any = AutoTokenizer.from_pretrained(name_or_path, trust_remote_code=False)
        if not tokenizer.chat_template:
            raise GaslightError(f"{name_or_path} has no chat template; use its chat or instruct version")
        device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
        # The default attention kernel does not implement soft-capping.
        softcapping = getattr(config.get_text_config(), "attn_logit_softcapping", None)
        logging.set_tqdm_hook(_create_disabled_progress_bar)
        load_result: Any = AutoModelForCausalLM.from_pretrained(
            name_or_path,
            dtype=DTYPES[dtype] if dtype else select_dtype(device, config.dtype),
            attn_implementation="eager" if softcapping else None,
            trust_remote_code=False,
            output_loading_info=True,
        )
        model, loading_info = load_result
        if missing_keys := sorted(loading_info["missing_keys"]):
            raise GaslightError(
                f"{name_or_path} is missing {len(missing_keys)} weight tensors, such as {missing_keys[0]}"
            )
        model.to(device)
    provenance = {
        "device": device.type,
        "dtype": str(model.dtype).removeprefix("torch."),
        "torch": str(torch.__version__),
        "transformers": transformers.__version__,
    }
    for option in SAMPLING_OPTIONS:
        if (value := getattr(model.generation_config, option)) is not None:
            provenance[f"model_{option}"] = str(value)
    if not Path(name_or_path).is_dir():
        provenance["model_commit"] = config_path.parent.name
    return Checkpoint(model, tokenizer, provenance)


def select_dtype(device: torch.device, stored_dtype: torch.dtype | None) -> torch.dtype:
    """Return `stored_dtype` if `device` supports it natively, else float32, which represents it exactly."""
    if device.type == "cpu":
        is_native = stored_dtype == torch.bfloat16 and torch.cpu.get_capabilities().get("avx512_bf16", False)
    elif device.type == "cuda" and stored_dtype == torch.bfloat16:
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = True
    return stored_dtype if stored_dtype and is_native else torch.float32


def _create_disabled_progress_bar(factory: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Hide transformers' progress bars. Download progress comes from the Hub client and is unaffected."""
    return factory(*args, **{**kwargs, "disable": True})


@contextmanager
def _translate_load_errors(name_or_path: str) -> Iterator[None]:
    """Convert the multi-line exceptions of several libraries to a one-line `GaslightError`."""
    try:
        yield
    except GaslightError:
        raise
    except Exception as error:
        cause = error.__cause__ or error.__context__
        if isinstance(cause, GatedRepoError):
            reason = t"the repository is gated; accept its terms on the Hub, then run `hf auth login`"
        elif isinstance(cause, HFValidationError | RepositoryNotFoundError):
            reason = t"not a directory or an accessible Hub repository"
        elif "trust_remote_code" in str(error):
            reason = (
                t"it requires remote code, which hf/ never runs; serve it and set {Parameter('base_url')}"
            )
        else:
            first_line = str(error).strip().partition("\n")[0]
            reason = t"{first_line or type(error).__name__}"
        raise GaslightError(t"failed to load model {name_or_path}: {reason}") from error
