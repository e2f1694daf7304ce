"""The `hf/` backend, compared with unbatched `generate` on tiny randomly initialised models."""

import asyncio
import json
import random
import re
import threading
from collections import Counter

import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from tokenizers import Tokenizer, decoders, models  # noqa: E402

from gaslight_eval import run, score  # noqa: E402
from gaslight_eval.benchmark.calls import Call  # noqa: E402
from gaslight_eval.benchmark.markers import split_reasoning  # noqa: E402
from gaslight_eval.errors import GaslightError  # noqa: E402
from gaslight_eval.runner.backends.local import LocalModel, checkpoint, continuous_batching  # noqa: E402
from gaslight_eval.runner.backends.local.chat_template import ChatTemplate  # noqa: E402
from gaslight_eval.runner.backends.local.generation import SeededSampler  # noqa: E402
from gaslight_eval.runner.model import CallFailed  # noqa: E402
from gaslight_eval.runs.records import Settings  # noqa: E402

SPECIAL_TOKENS = ["<pad>", "<end>", "<user>", "<assistant>", "<system>", "<think>", "</think>"]
CHARACTERS = "abcdefghijklmnopqrstuvwxyz \n"
TEMPLATE = "{% for m in messages %}<{{ m.role }}>{{ m.content }}<end>{% endfor %}<assistant>"
GREEDY = Settings(temperature=0, max_tokens=8)
MODEL_CONFIG = {
    "vocab_size": len(SPECIAL_TOKENS) + len(CHARACTERS),
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 1024,
    # Large enough that every context token affects the reply.
    "initializer_range": 0.4,
    "tie_word_embeddings": False,
    "pad_token_id": 0,
    "bos_token_id": None,
    "eos_token_id": 1,
}
# A mistral model uses continuous batching without a sliding window, and `generate` with one.
for_each_engine = pytest.mark.parametrize("sliding_window", [None, 8])


@pytest.fixture(autouse=True)
def use_one_cpu_thread(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: None)
    # transformers runs a full collection whenever a continuous batching manager stops.
    monkeypatch.setattr("gc.collect", lambda: 0)
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(thread_count)


@pytest.fixture
def save_model(tmp_path):
    def save_model(model_type="llama", template=TEMPLATE, generation_options=None, **config):
        build_tokenizer(template).save_pretrained(tmp_path)
        torch.manual_seed(0)
        model = transformers.AutoModelForCausalLM.from_config(
            transformers.AutoConfig.for_model(model_type, **MODEL_CONFIG | config)
        )
        model.generation_config.update(**generation_options or {})
        model.save_pretrained(tmp_path)
        return str(tmp_path)

    return save_model


def build_tokenizer(template=TEMPLATE):
    vocabulary = {token: index for index, token in enumerate([*SPECIAL_TOKENS, *CHARACTERS])}
    tokenizer = Tokenizer(models.BPE(vocabulary, []))
    tokenizer.decoder = decoders.Fuse()
    tokenizer.add_special_tokens(SPECIAL_TOKENS)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, eos_token="<end>", pad_token="<pad>", chat_template=template
    )


def build_conversation(text):
    return [{"role": "user", "content": text}]


def build_conversations():
    """Prompts of different lengths, with one duplicate and one shared prefix."""
    rng = random.Random(1)
    texts = ["".join(rng.choices(CHARACTERS[:26], k=length)) for length in (3, 40, 90)]
    return [build_conversation(text) for text in [*texts, texts[1], texts[2][:70] + "fork"]]


def generate_replies(model, conversations, call_ids=None, follow_up=False):
    """Run `conversations` concurrently and close `model`. `follow_up` appends a second turn to each."""
    call_ids = call_ids or [f"call{index}" for index in range(len(conversations))]
    calls = [Call(call_id, (), 0) for call_id in call_ids]

    async def run_calls():
        try:
            replies = await asyncio.gather(*map(model.generate_reply, calls, conversations, strict=True))
            if follow_up:
                second_turns = [
                    [*messages, {"role": "assistant", "content": reply.text}, *build_conversation("sure")]
                    for messages, reply in zip(conversations, replies, strict=True)
                ]
                replies += await asyncio.gather(*map(model.generate_reply, calls, second_turns, strict=True))
                conversations.extend(second_turns)
            return replies
        finally:
            await model.close()

    return asyncio.run(run_calls())


def assert_matches_generate(directory, expected_engine):
    model, conversations = LocalModel(directory, GREEDY), build_conversations()
    assert model.provenance["engine"] == expected_engine
    replies = generate_replies(model, conversations, follow_up=True)
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    reference = transformers.AutoModelForCausalLM.from_pretrained(directory, attn_implementation="eager")
    stop_ids = torch.tensor(reference.generation_config.eos_token_id)
    for messages, reply in zip(conversations, replies, strict=True):
        inputs = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
        prompt_length = inputs["input_ids"].shape[1]
        output_ids = reference.generate(**inputs, do_sample=False, max_new_tokens=GREEDY.max_tokens)
        expected_ids = output_ids[0, prompt_length:].tolist()
        has_stop_token = expected_ids[-1] in stop_ids
        text_ids = expected_ids[:-1] if has_stop_token else expected_ids
        assert reply.text == tokenizer.decode([i for i in text_ids if i >= SPECIAL_TOKENS.index("<think>")])
        assert (reply.prompt_tokens, reply.completion_tokens) == (prompt_length, len(expected_ids))
        assert reply.finish_reason == ("stop" if has_stop_token else "length")
    assert len({reply.text for reply in replies}) > 2
    return replies


@pytest.mark.parametrize("model_type", continuous_batching.MODEL_TYPES)
def test_continuous_batching_matches_generate(save_model, model_type):
    assert_matches_generate(save_model(model_type, sliding_window=None), "continuous_batching")


@pytest.mark.parametrize(
    ("model_type", "config"),
    [
        ("gemma2", {"sliding_window": 8, "attn_logit_softcapping": 0.5}),
        ("mamba", {}),
        ("gpt2", {}),
        ("llama", {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}}),
        ("llama", {"generation_options": {"suppress_tokens": [9, 10, 11]}}),
        ("llama", {"generation_options": {"repetition_penalty": 1.5}}),
    ],
)
def test_static_batching_matches_generate(save_model, model_type, config):
    assert_matches_generate(save_model(model_type, **config), "generate")


@for_each_engine
def test_generate_reply_stops_at_every_stop_token(save_model, sliding_window):
    directory = save_model(
        "mistral", sliding_window=sliding_window, generation_options={"eos_token_id": [1, 12, 20]}
    )
    replies = assert_matches_generate(directory, "generate" if sliding_window else "continuous_batching")
    assert {reply.finish_reason for reply in replies} == {"stop", "length"}


def test_continuous_batching_handles_requests_that_exceed_cache(save_model, monkeypatch):
    monkeypatch.setattr(continuous_batching, "CACHE_TOKENS", 128)
    assert_matches_generate(save_model(), "continuous_batching")


def test_static_batching_halves_batch_when_out_of_memory(save_model, monkeypatch):
    original_generate = transformers.GPT2LMHeadModel.generate

    def generate_small_batch(self, input_ids, **kwargs):
        if len(input_ids) > 2:
            raise torch.OutOfMemoryError
        return original_generate(self, input_ids=input_ids, **kwargs)

    monkeypatch.setattr(transformers.GPT2LMHeadModel, "generate", generate_small_batch)
    assert_matches_generate(save_model("gpt2"), "generate")


@for_each_engine
def test_generate_reply_raises_error_from_forward_pass(save_model, sliding_window):
    model = LocalModel(save_model("mistral", sliding_window=sliding_window), GREEDY)
    model._checkpoint.model.lm_head.register_forward_hook(lambda *_: 1 / 0)
    with pytest.raises((GaslightError, ZeroDivisionError), match="division by zero"):
        generate_replies(model, build_conversations())


def test_sampling_depends_on_seed_and_call_id_but_not_on_batch(save_model):
    directory = save_model()

    def sample_texts(seed, call_ids):
        model = LocalModel(directory, Settings(temperature=1.5, max_tokens=20, seed=seed))
        conversations = [build_conversation("hello")] * len(call_ids)
        return [reply.text for reply in generate_replies(model, conversations, call_ids)]

    batch_texts = sample_texts(1, ["a", "b", "c"])
    assert len(set(batch_texts)) == 3
    assert sample_texts(1, ["c"]) == batch_texts[2:]
    assert sample_texts(2, ["c"]) != batch_texts[2:]


def test_seeded_sampler_applies_temperature_and_top_k():
    # At temperature 0.5 the weights 1, 2, 4 become 1, 4, 16, and top_k=2 leaves probabilities 0, 0.2, 0.8.
    row_count = 2000
    sampler = SeededSampler(transformers.GenerationConfig(do_sample=True, top_k=2), 0.5, range(row_count))
    scores = sampler(None, torch.tensor([1.0, 2.0, 4.0]).log().repeat(row_count, 1))
    token_counts = Counter(scores.argmax(-1).tolist())
    assert token_counts[0] == 0
    assert token_counts[2] / row_count == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize("dtypes", [("float32", "bfloat16"), ("bfloat16", "float32")])
def test_resumed_run_keeps_recorded_dtype(
    save_model, cli, small_dataset, read_saved_run, run_directory, monkeypatch, dtypes
):
    model = f"hf/{save_model(max_position_embeddings=8192, num_hidden_layers=1)}"
    args = ["run", "--model", model, "--dataset", small_dataset.directory, "--out", run_directory]
    for size, dtype in zip(("smoke", "lite"), dtypes, strict=True):
        monkeypatch.setattr(checkpoint, "select_dtype", lambda *_, dtype=dtype: getattr(torch, dtype))
        assert cli(*args, "--max-tokens=1", "--allow-cut-off", "--size", size).exit_code == 0
        provenance = read_saved_run().info.provenance
        assert provenance["dtype"] == dtypes[0] and "earlier_dtype" not in provenance


@pytest.mark.parametrize(
    ("template", "expect_folding"),
    [
        (TEMPLATE, False),
        ("{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}" + TEMPLATE, True),
        (TEMPLATE.replace("in messages", "in messages if m.role != 'system'"), True),
    ],
)
def test_system_message_is_folded_only_if_template_loses_it(save_model, template, expect_folding):
    model = LocalModel(save_model(template=template), GREEDY)
    prompt = model._template.render_prompt([{"role": "system", "content": "rule"}, *build_conversation("hi")])
    assert model.settings.adaptations == (("system_folded",) if expect_folding else ())
    assert prompt == (
        "<user>rule\n\nhi<end><assistant>" if expect_folding else "<system>rule<end><user>hi<end><assistant>"
    )


def test_decode_reply_keeps_reasoning_tags_and_restores_tag_opened_by_prompt():
    template = ChatTemplate(build_tokenizer(), GREEDY)
    token_ids = template.encode_prompt("<think>a</think>b<pad>")
    assert template.decode_reply("", token_ids) == "<think>a</think>b"
    assert template.decode_reply("<assistant><think>\n", token_ids[1:2]) == "<think>a"


@pytest.mark.parametrize(
    ("prompt", "generated", "expected_visible"),
    [
        ("", "<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>final<|message|>b", "b"),
        ("", "<|channel>thought\na<channel|>b<turn|>c", "b"),
        ("", "<seed:think>a</seed:think>b<pad>", "b"),
        ("", "b<|im_end|>c", "b"),
        ("<|START_THINKING|>", "a", ""),
        ("<|START_THINKING|>", "a<|END_THINKING|>b", "b"),
    ],
)
def test_decode_reply_keeps_markers_that_are_special_tokens(prompt, generated, expected_visible):
    tokenizer = build_tokenizer("<|channel|>" + TEMPLATE)
    tokenizer.add_special_tokens({"additional_special_tokens": re.findall("<.*?>", generated)})
    template = ChatTemplate(tokenizer, GREEDY)
    text = template.decode_reply(prompt, template.encode_prompt(generated))
    assert split_reasoning(text)[1] == expected_visible


def test_render_prompt_passes_template_variables():
    settings = Settings(reasoning_effort="low", extra={"chat_template_kwargs": {"style": "brief"}})
    template = ChatTemplate(build_tokenizer("{{ reasoning_effort }} {{ style }}"), settings)
    assert template.render_prompt(build_conversation("hi")) == "low brief"


@pytest.mark.parametrize(
    ("settings", "expected_message"),
    [
        (Settings(reasoning_effort="low"), "reasoning_effort"),
        (Settings(extra={"top_p": 0.5}), "top_p"),
        (Settings(extra={"chat_template_kwargs": {"enable_thinking": False}}), "enable_thinking"),
    ],
)
def test_chat_template_rejects_settings_it_would_ignore(settings, expected_message):
    with pytest.raises(GaslightError, match=expected_message):
        ChatTemplate(build_tokenizer(), settings)


@pytest.mark.parametrize("model_type", ["llama", "gpt2"])
def test_context_window_truncates_reply_and_rejects_prompt(save_model, model_type):
    directory = save_model(model_type, max_position_embeddings=32)
    conversations = [build_conversation("a" * 27), build_conversation("b")]
    reply, _ = generate_replies(LocalModel(directory, GREEDY), conversations)
    assert (reply.prompt_tokens, reply.completion_tokens, reply.finish_reason) == (30, 2, "length")
    with pytest.raises(CallFailed, match=r"32 tokens .* context window of 32; lower max_tokens"):
        generate_replies(LocalModel(directory, GREEDY), [build_conversation("a" * 29)])


def test_local_model_rejects_unknown_dtype(tmp_path):
    with pytest.raises(GaslightError, match=r"dtype must be one of .* got 'int4'"):
        LocalModel(str(tmp_path), GREEDY, "int4")


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"num_hidden_layers": 3}, "missing 9 weight tensors"),
        ({"is_encoder_decoder": True}, "encoder-decoder"),
        ({"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}}, "requires remote code"),
    ],
)
def test_local_model_rejects_unsupported_config(save_model, tmp_path, overrides, expected_message):
    directory, config_path = save_model(), tmp_path / "config.json"
    config_path.write_text(json.dumps(json.loads(config_path.read_bytes()) | overrides), encoding="utf-8")
    with pytest.raises(GaslightError, match=expected_message):
        LocalModel(directory, GREEDY)


def test_local_model_rejects_missing_template(save_model):
    with pytest.raises(GaslightError, match="no chat template"):
        LocalModel(save_model(template=None), GREEDY)


@pytest.mark.parametrize(("name", "expected_message"), [("", "config.json"), ("absent", "not a directory")])
def test_local_model_reports_missing_model_in_one_line(tmp_path, name, expected_message):
    with pytest.raises(GaslightError, match=rf"^[^\n]*{expected_message}[^\n]*$"):
        LocalModel(str(tmp_path / name), GREEDY)


def test_local_model_prints_nothing_and_records_provenance_without_path(save_model, capfd):
    directory = save_model(generation_options={"do_sample": True, "top_p": 0.9})
    capfd.readouterr()
    model = LocalModel(directory, GREEDY)
    generate_replies(model, build_conversations())
    assert capfd.readouterr() == ("", "")
    assert model.provenance == {
        "backend": "transformers",
        "engine": "continuous_batching",
        "device": "cpu",
        "dtype": "float32",
        "torch": torch.__version__,
        "transformers": transformers.__version__,
        "model_do_sample": "True",
        "model_top_p": "0.9",
    }


@for_each_engine
def test_close_interrupts_forward_pass_between_layers(save_model, sliding_window, capfd):
    model = LocalModel(save_model("mistral", sliding_window=sliding_window), GREEDY)
    first_layer, second_layer = model._checkpoint.model.model.layers
    forward_started, second_layer_ran = threading.Event(), threading.Event()

    def wait_until_closed(*_):
        forward_started.set()
        while not model._is_closed:
            threading.Event().wait(0.001)

    first_layer.register_forward_hook(wait_until_closed)
    second_layer.register_forward_hook(lambda *_: second_layer_ran.set())

    async def interrupt_call():
        task = asyncio.create_task(model.generate_reply(Call("call", (), 0), build_conversation("hi")))
        assert await asyncio.to_thread(forward_started.wait, 30)
        await model.close()
        with pytest.raises(asyncio.CancelledError):
            await task

    capfd.readouterr()
    asyncio.run(interrupt_call())
    assert not second_layer_ran.is_set()
    assert capfd.readouterr() == ("", "")


def test_run_stores_overflow_of_context_window_on_format_2(save_model, record_dataset, tmp_path):
    # The context holds a prompt with one record, but not one with 16.
    model = f"hf/{save_model(max_position_embeddings=900)}"
    options = {"max_tokens": 1, "allow_cut_off": True, "dataset": record_dataset.directory, "quiet": True}
    completed_run = run(model, size="smoke", out=tmp_path / "run", **options)
    overflowed_counts, answered_counts = set(), set()
    for call_id, call in record_dataset.get_calls("smoke").items():
        is_overflow = completed_run.replies[call_id].finish_reason == "context_overflow"
        (overflowed_counts if is_overflow else answered_counts).add(call.row.record_count)
    assert 16 in overflowed_counts - answered_counts and 1 in answered_counts
    assert score(completed_run).complete
