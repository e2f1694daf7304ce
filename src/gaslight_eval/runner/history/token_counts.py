"""The evidence of dropped history in a server's token counts. Performs no I/O."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from statistics import median

from gaslight_eval.benchmark.calls import Call, ChatMessage, build_chat_history
from gaslight_eval.errors import GaslightError, Parameter
from gaslight_eval.runner.messages import build_messages
from gaslight_eval.runs.records import Reply

LONG_PROMPT_CHARACTERS = 6000
"""More new text than this can exceed a context by itself, so the word count is too weak a bound."""
# Tokenizers use at least one token per word. The margin allows for those that merge common phrases.
_MIN_TOKENS_PER_WORD = 0.8
_MAX_CHARACTERS_PER_NUMERIC_TOKEN = 5
_MIN_COMPARABLE_PROMPTS = 3
_MIN_RELATIVE_DENSITY = 0.85
_OVERHEAD_MARGIN_TOKENS = 16
_WORD_PATTERN = re.compile(r"\w\S*")
_CHARACTER_CLASSES = (re.compile(r"\d"), re.compile(r"[A-Za-z]"), re.compile(r"\s"))

type Composition = tuple[int, ...]


class DroppedHistoryError(GaslightError):
    """The server dropped part of a conversation."""

    def __init__(self, evidence: str) -> None:
        super().__init__(
            t"the server is dropping the history: {evidence}. Increase its context length (Ollama: "
            t"OLLAMA_CONTEXT_LENGTH, or num_ctx in a Modelfile), then resume the run. If it only miscounts "
            t"tokens, use {Parameter('check_history', False)}"
        )


def get_prompt_tokens(reply: Reply | None) -> int:
    """0 if the server reports no count. Some servers send 0 or 1 as a placeholder."""
    return reply.prompt_tokens if reply and reply.prompt_tokens and reply.prompt_tokens > 1 else 0


def count_characters(messages: Sequence[ChatMessage]) -> int:
    return sum(len(message["content"]) for message in messages)


def find_new_turns_index(call: Call) -> int:
    """The index in `call.script` of the first message that is not in the prompt of `call.parent`."""
    return next((index for index in reversed(range(call.index)) if call.script[index].call), 0)


def is_long_prompt(call: Call, start_index: int) -> bool:
    """Whether the scripted text of `call` from `start_index` exceeds `LONG_PROMPT_CHARACTERS`."""
    return sum(len(turn.content) for turn in call.script[start_index : call.index]) > LONG_PROMPT_CHARACTERS


def classify_composition(messages: Sequence[ChatMessage]) -> Composition:
    """The shares of digits, letters and whitespace in 5% steps, which largely determine token density."""
    text = "".join(message["content"] for message in messages)
    sample = text[:: len(text) // 4000 + 1]
    return tuple(round(20 * len(pattern.findall(sample)) / len(sample)) for pattern in _CHARACTER_CLASSES)


def compute_min_tokens(messages: Sequence[ChatMessage]) -> float:
    """A lower bound on the tokens in `messages` under any tokenizer."""
    text = " ".join([message["content"] for message in messages])
    alphabetic_bound = _MIN_TOKENS_PER_WORD * sum(map(str.isalpha, text.split()))
    if len(text) <= LONG_PROMPT_CHARACTERS:
        return alphabetic_bound
    word_bound = _MIN_TOKENS_PER_WORD * len(_WORD_PATTERN.findall(text))
    return max(alphabetic_bound, min(word_bound, len(text) / _MAX_CHARACTERS_PER_NUMERIC_TOKEN))


def compute_token_deficit(new_messages: Sequence[ChatMessage], reply: Reply, parent_tokens: int) -> float:
    """The tokens that `reply` lacks for a prompt of `parent_tokens` plus `new_messages`; <= 0 if none."""
    # Some servers exclude cached tokens from `prompt_tokens`.
    counted_tokens = get_prompt_tokens(reply) + (reply.cached_tokens or 0)
    return compute_min_tokens(new_messages) + parent_tokens - counted_tokens


def has_token_deficit(new_messages: Sequence[ChatMessage], reply: Reply, parent_tokens: int) -> bool:
    """Whether `compute_token_deficit` is positive. A count of all words usually rules that out, cheaply."""
    word_count = sum(len(message["content"].split()) for message in new_messages)
    if get_prompt_tokens(reply) - parent_tokens >= word_count * _MIN_TOKENS_PER_WORD:
        return False
    return compute_token_deficit(new_messages, reply, parent_tokens) > 0


def describe_deficit(new_messages: Sequence[ChatMessage], reply: Reply, parent_tokens: int) -> str:
    size = f"{count_characters(new_messages):,} characters"
    if parent_tokens:
        counts = f"from {parent_tokens:,} to {reply.prompt_tokens:,}"
        return f"a prompt grew by {size}, but prompt_tokens went {counts}"
    return f"it reported {reply.prompt_tokens:,} prompt_tokens for a conversation of {size}"


def describe_full_context(reply: Reply) -> str | None:
    """Evidence, if the prompt and `reply` filled the context length that the server reports."""
    total_tokens = get_prompt_tokens(reply) + (reply.completion_tokens or 0)
    if not (reply.context_tokens and get_prompt_tokens(reply) and reply.context_tokens <= total_tokens):
        return None
    return (
        f"a prompt and its reply used {total_tokens:,} tokens, "
        f"and the context length is {reply.context_tokens:,}"
    )


def find_dropped_histories(
    calls: Mapping[str, Call], replies: Mapping[str, Reply], new_ids: Collection[str]
) -> dict[str, str]:
    """Evidence by call id, for the `new_ids` of a batch, in which no request can be measured again."""
    evidence: dict[str, str] = {}
    deficits: dict[str, tuple[float, str]] = {}
    lengths: dict[str, int] = {}
    for call_id in new_ids:
        call, reply = calls[call_id], replies[call_id]
        if not get_prompt_tokens(reply):
            continue
        messages, parent_tokens = (
            build_messages(call, replies),
            get_prompt_tokens(replies.get(call.parent or "")),
        )
        new_messages = messages[find_new_turns_index(call) :] if parent_tokens else messages
        lengths[call_id] = count_characters(messages)
        if full_context := describe_full_context(reply):
            evidence[call_id] = full_context
        elif has_token_deficit(new_messages, reply, parent_tokens):
            deficit = compute_token_deficit(new_messages, reply, parent_tokens)
            description = describe_deficit(new_messages, reply, parent_tokens)
            if compute_token_deficit(messages, reply, 0) > 0:
                evidence[call_id] = description
            else:
                deficits[call_id] = deficit, description
    # A drop in a gateway's overhead affects short and long prompts alike; truncation grows with length.
    median_length = median(lengths.values()) if lengths else 0
    short_deficits = [
        deficit for call_id, (deficit, _) in deficits.items() if lengths[call_id] <= median_length
    ]
    overhead_drop = max(short_deficits) + _OVERHEAD_MARGIN_TOKENS if short_deficits else 0
    evidence |= {call_id: text for call_id, (deficit, text) in deficits.items() if deficit > overhead_drop}
    return _find_sparse_long_prompts(calls, replies, lengths.keys()) | evidence


def _find_sparse_long_prompts(
    calls: Mapping[str, Call], replies: Mapping[str, Reply], call_ids: Collection[str]
) -> dict[str, str]:
    """Evidence for each long first call with fewer tokens per character than shorter, similar prompts."""
    groups: dict[Composition, list[tuple[int, int, str]]] = defaultdict(list)
    for call_id in call_ids:
        if not (call := calls[call_id]).parent and is_long_prompt(call, 0):
            messages = build_chat_history(call, {})
            entry = count_characters(messages), get_prompt_tokens(replies[call_id]), call_id
            groups[classify_composition(messages)].append(entry)
    evidence = {}
    for entries in map(sorted, groups.values()):
        density = median(tokens / length for length, tokens, _ in entries[:_MIN_COMPARABLE_PROMPTS])
        for length, tokens, call_id in entries[_MIN_COMPARABLE_PROMPTS:]:
            if tokens + (replies[call_id].cached_tokens or 0) < _MIN_RELATIVE_DENSITY * density * length:
                evidence[call_id] = (
                    f"it reported {tokens:,} prompt_tokens where its counts for shorter prompts predict "
                    f"{round(density * length):,}"
                )
    return evidence


def find_suspect_replies(
    calls: Mapping[str, Call],
    replies: Mapping[str, Reply],
    new_call_ids: Collection[str],
    history_texts: Mapping[str, str] | None = None,
) -> set[str]:
    """The ids of the `replies` whose prompts may have exceeded the context length.

    The largest `prompt_tokens` is a lower bound on the context length, and the densest prompt gives an upper
    bound on tokens per character. Replies not in `new_call_ids` may have had a larger context.
    """
    texts = history_texts or {call_id: reply.text or "" for call_id, reply in replies.items()}
    token_counts = {call_id: count for call_id in calls if (count := get_prompt_tokens(replies.get(call_id)))}
    character_counts = {
        call_id: count_characters(build_chat_history(calls[call_id], texts)) or 1 for call_id in token_counts
    }
    density = max((count / character_counts[call_id] for call_id, count in token_counts.items()), default=0.0)
    overall_context = max(token_counts.values(), default=0)
    current_context = max((token_counts.get(call_id, 0) for call_id in new_call_ids), default=0)
    return {
        call_id
        for call_id, character_count in character_counts.items()
        if round(character_count * density)
        >= (current_context if call_id in new_call_ids else overall_context)
    }
