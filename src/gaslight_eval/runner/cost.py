"""Estimates what the missing calls of a run would cost."""

import math
from importlib.metadata import version
from typing import Any

from msgspec import Struct
lazy import genai_prices

from gaslight_eval.errors import GaslightError, Parameter
from gaslight_eval.runner.api import RunArguments, resolve_run_spec
from gaslight_eval.runner.backends.endpoint.config import resolve_host
from gaslight_eval.runner.backends.factory import INSPECT_PREFIX, LOCAL_PREFIX
from gaslight_eval.runner.run_directory import read_completed_replies
from gaslight_eval.runner.run_spec import RunSpec
from gaslight_eval.runner.token_estimate import TokenEstimate, estimate_tokens
from gaslight_eval.runs.records import REFERENCE_PREFIX


class Prices(Struct, frozen=True):
    """US dollars per million tokens."""

    input: float
    output: float
    source: str


class CostEstimate(Struct, frozen=True):
    tokens: TokenEstimate
    max_completion_tokens: int | None
    """The output tokens if every reply reached `max_tokens`."""
    prices: Prices | None
    """None if the caller gave none and the price table lacks the model."""

    @property
    def dollars(self) -> float | None:
        """Without any discount for cached prompts or batches."""
        return self._compute_dollars(self.tokens.completion_tokens)

    @property
    def max_dollars(self) -> float | None:
        return self._compute_dollars(self.max_completion_tokens)

    def _compute_dollars(self, completion_tokens: int | None) -> float | None:
        if self.prices is None or completion_tokens is None:
            return None
        return (self.prices.input * self.tokens.prompt_tokens + self.prices.output * completion_tokens) / 1e6


def estimate_cost(
    model: str,
    *,
    base_url: str | None = None,
    input_price: float | None = None,
    output_price: float | None = None,
    **run_keywords: Any,
) -> CostEstimate:
    """Estimate the calls that `run` would execute, as `gaslight-eval run --dry-run` does. Sends no request.

    `run_keywords` are those of `run` that define the run, such as `size` and `out`. `input_price` and
    `output_price` are US dollars per million tokens, and default to those of the genai-prices package.
    The result has `tokens`, `prices`, `dollars` and `max_dollars`.
    """
    spec = resolve_run_spec(RunArguments(model=model, **run_keywords))
    return estimate_spec_cost(spec, base_url, input_price, output_price)


def estimate_spec_cost(
    spec: RunSpec, base_url: str | None, input_price: float | None, output_price: float | None
) -> CostEstimate:
    max_tokens = spec.settings.max_tokens
    tokens = estimate_tokens(
        spec.calls, read_completed_replies(spec), max_tokens, spec.dataset.manifest.format
    )
    if input_price is None and output_price is None:
        prices = _look_up_prices(spec.model_id or "", base_url, tokens)
    elif (
        input_price is None
        or output_price is None
        or not all(0 <= price < math.inf for price in (input_price, output_price))
    ):
        raise GaslightError(
            t"{Parameter('input_price')} and {Parameter('output_price')} must both be finite and >= 0, "
            t"got {input_price} and {output_price}"
        )
    else:
        prices = Prices(input_price, output_price, "your prices")
    return CostEstimate(tokens, max_tokens and max_tokens * tokens.call_count, prices)


def _look_up_prices(model: str, base_url: str | None, tokens: TokenEstimate) -> Prices | None:
    """The list prices of the provider that serves `model`. The same name costs nothing on a local server."""
    if model.startswith((LOCAL_PREFIX, REFERENCE_PREFIX)) or not tokens.call_count:
        return None
    provider: dict[str, Any] = {}
    if model.startswith(INSPECT_PREFIX):
        provider_id, _, model = model.removeprefix(INSPECT_PREFIX).partition("/")
        provider = {} if base_url else {"provider_id": provider_id}
    provider = provider or {"provider_api_url": base_url or f"https://{resolve_host(None)}/"}
    # Some prices depend on the length of one request, so this prices an average one.
    input_tokens = max(1, tokens.prompt_tokens // tokens.call_count)
    output_tokens = max(1, tokens.completion_tokens // tokens.call_count)
    usage = genai_prices.Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    try:
        price = genai_prices.calc_price(usage, model, **provider)
    except LookupError:
        return None
    return Prices(
        input=float(price.input_price) * 1e6 / input_tokens,
        output=float(price.output_price) * 1e6 / output_tokens,
        source=f"{price.model.id} at {price.provider.name}, in genai-prices {version('genai-prices')}",
    )
