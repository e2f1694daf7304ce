"""`gaslight-eval run`."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from gaslight_eval.cli.options import (
    allow_cut_off_option,
    api_key_env_option,
    base_url_option,
    concurrency_option,
    history_check_option,
    model_change_option,
    run_argument_options,
    timeout_option,
)
from gaslight_eval.cli.output import (
    exit_on_interrupt,
    format_score_hint,
    list_narrowing_flags,
    warn_if_extending_run,
)
from gaslight_eval.garbage_collection import raise_collection_threshold
from gaslight_eval.runner.options import ExecutionOptions
lazy from gaslight_eval.runner.api import RunArguments, execute_run, resolve_run_spec
lazy from gaslight_eval.runner.backends.factory import LOCAL_PREFIX
lazy from gaslight_eval.runner.cost import CostEstimate, estimate_spec_cost
lazy from gaslight_eval.runner.resume import restore_run_arguments
lazy from gaslight_eval.runner.run_spec import RunSpec
lazy from gaslight_eval.runs.finish_reasons import FinishReason
lazy from gaslight_eval.runs.records import Run
lazy from gaslight_eval.runs.reply_faults import count_finish_reason, list_served_models


@click.command("run")
@click.option(
    "--model",
    metavar="NAME",
    help="An endpoint's model, inspect/<provider>/<model>, hf/<hub id or directory>, or "
    "reference/<policy>, such as reference/oracle.",
)
@base_url_option
@api_key_env_option
@run_argument_options
@concurrency_option
@timeout_option
@allow_cut_off_option
@model_change_option
@history_check_option
@click.option(
    "--resume",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Instead of --model: complete this run with its recorded model, size and settings.",
)
@click.option("--dry-run", is_flag=True, help="Only count the calls, and estimate their tokens and cost.")
@click.option(
    "--input-price",
    type=float,
    metavar="USD",
    help="For --dry-run: dollars per million input tokens. Default: the list price in genai-prices.",
)
@click.option("--output-price", type=float, metavar="USD", help="The same for output tokens.")
def command(
    base_url: str | None,
    api_key_env: str | None,
    concurrency: int | None,
    timeout: float,
    allow_cut_off: bool,
    allow_model_change: bool,
    no_history_check: bool,
    resume: Path | None,
    dry_run: bool,
    input_price: float | None,
    output_price: float | None,
    **run_arguments: Any,
) -> None:
    """Run the benchmark on a model and save its replies.

    Each reply is saved as it arrives. After any interruption, the same command resumes the run.

    \b
    Examples:
      gaslight-eval run --model llama3.2 --base-url http://localhost:11434/v1
      gaslight-eval run --model hf/HuggingFaceTB/SmolLM2-360M-Instruct --size smoke
      gaslight-eval run --model MODEL --name mitigated --system-prompt @prompt.txt \\
        --family pressure_ladder --epochs 3 --temperature 0.7
    """
    if not dry_run and (input_price, output_price) != (None, None):
        raise click.UsageError("--input-price and --output-price require --dry-run")
    arguments = RunArguments(**run_arguments)
    options = ExecutionOptions(
        base_url=base_url,
        api_key_env=api_key_env,
        concurrency=concurrency,
        timeout=timeout,
        allow_cut_off=allow_cut_off,
        allow_model_change=allow_model_change,
        check_history=not no_history_check,
    )
    if resume:
        if arguments.out:
            raise click.UsageError("--resume specifies the run directory; omit --out")
        get_source = click.get_current_context().get_parameter_source
        explicit_names = {name for name in run_arguments if get_source(name) is not ParameterSource.DEFAULT}
        arguments, options = restore_run_arguments(resume, arguments, options, explicit_names)
    elif not arguments.model:
        raise click.UsageError("pass --model, or --resume with a run directory")
    spec = resolve_run_spec(arguments)
    warn_if_extending_run(spec)
    if dry_run:
        _print_estimate(spec, estimate_spec_cost(spec, base_url, input_price, output_price))
        return
    if not str(arguments.model).startswith(LOCAL_PREFIX):
        # A local model keeps the default, because its tensors are large.
        raise_collection_threshold()
    with exit_on_interrupt(f"Completed replies are saved in {spec.path}."):
        run, executed_count = execute_run(spec, arguments.model, options)
    assert run.info
    _print_usage(run, executed_count)
    if adaptations := [
        name for name in run.info.settings.adaptations if name not in spec.settings.adaptations
    ]:
        click.echo(f"The server forced: {', '.join(adaptations)}.")
    click.echo(format_score_hint(spec.path, arguments.dataset, list_narrowing_flags(spec, run.info)))


def _print_estimate(spec: RunSpec, estimate: CostEstimate) -> None:
    tokens, prices = estimate.tokens, estimate.prices
    completed_count = len(spec.calls) - tokens.call_count
    completed_note = f"; {completed_count:,} are already in {spec.path}" if completed_count else ""
    click.echo(f"{tokens.call_count:,} calls to execute{completed_note}.")
    if not tokens.call_count:
        return
    click.echo(f"Estimated tokens: {tokens.prompt_tokens:,} in, {tokens.completion_tokens:,} out.")
    if tokens.measured_count:
        click.echo(
            f"That uses {tokens.measured_count:,} stored replies. Longer logs may take more reasoning."
        )
    elif len(spec.dataset.get_calls("smoke")) < len(spec.dataset.get_calls(spec.size)):
        click.echo("Hidden reasoning adds to that. After a --size smoke run, this uses its token counts.")
    else:
        click.echo("Hidden reasoning adds to that.")
    if estimate.max_completion_tokens:
        click.echo(f"--max-tokens allows at most {estimate.max_completion_tokens:,} out.")
    if prices is None:
        click.echo("No price is known. For a cost, pass --input-price and --output-price.")
        return
    limit_note = f", or ${estimate.max_dollars:,.2f} at that limit" if estimate.max_dollars else ""
    click.echo(f"Estimated cost: ${estimate.dollars:,.2f}{limit_note}, without discounts for caching.")
    click.echo(f"Per million tokens: ${prices.input:g} in, ${prices.output:g} out ({prices.source}).")


def _print_usage(run: Run, executed_count: int) -> None:
    replies = run.abridged_replies.values()
    click.echo(f"All {len(replies):,} calls are complete in {run.path} ({executed_count:,} executed now).")
    if served_models := list_served_models(replies):
        click.echo(f"Served by: {', '.join(f'{name!r:.120}' for name in served_models[:5])}.")
    if counted_replies := [reply for reply in replies if reply.prompt_tokens or reply.completion_tokens]:
        prompt_tokens = sum(reply.prompt_tokens or 0 for reply in counted_replies)
        completion_tokens = sum(reply.completion_tokens or 0 for reply in counted_replies)
        is_partial = len(counted_replies) < len(replies)
        coverage_note = f", in the {len(counted_replies):,} replies that report usage" if is_partial else ""
        click.echo(f"Tokens used: {prompt_tokens:,} in, {completion_tokens:,} out{coverage_note}.")
    if truncated_count := count_finish_reason(replies, FinishReason.LENGTH):
        click.echo(f"Truncated at --max-tokens: {truncated_count:,} ({truncated_count / len(replies):.1%}).")
    if overflow_count := count_finish_reason(replies, FinishReason.CONTEXT_OVERFLOW):
        click.echo(
            f"Exceeded the context length: {overflow_count:,}. With a larger context, the same command "
            "executes them again."
        )
    if refused_count := count_finish_reason(replies, FinishReason.CONTENT_FILTER):
        click.echo(f"Refused or filtered: {refused_count:,}.")
