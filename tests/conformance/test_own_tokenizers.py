"""Models whose makers have a library of their own: mistral-common, llama-models and Harmony."""

import importlib
import json
import random
import shutil
from pathlib import Path

import pytest
import tiktoken.load
import transformers
import trl

import tokenmill
from chats import TOOLS, chat
from installing import installed
from model_folders import assert_like_transformers, write_kimi_config
from random_texts import every_character, random_text
from random_tokenizers import KIMI_SPLIT, ODD_HAN
from tokenmill.chat import Encoder

load = tokenmill.Tokenizer.load


@pytest.fixture(scope="module")
def library():
    """library("a.b") imports a module. They leave the path again, since transformers looks for one."""
    assert not transformers.utils.is_mistral_common_available()
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(installed("own-tokenizers"))
        yield importlib.import_module


@pytest.fixture(scope="module")
def texts(data_file):
    """Real ones, and every code point between letters."""
    texts = []
    for name in ["web/c4-sample.jsonl", "multilingual/multilingual.jsonl"]:
        texts += [json.loads(line)["text"] for line in data_file(name).read_bytes().split(b"\n")[:60]]
    every = every_character()
    return texts + ["a".join(every[at : at + 40]) for at in range(0, len(every), 40)]


def assert_ids(ours, encode, texts, extra):
    rng = random.Random(0)
    for text in [*texts, *(random_text(rng, extra) for _ in range(3000))]:
        assert ours.encode(text) == encode(text), ascii(text[:300])


def random_turns(rng, extra):
    """A system message or none, and some questions and answers."""
    roles = ["system"] * rng.randrange(2) + ["user", "assistant"] * rng.randint(1, 3)
    return [{"role": role, "content": f"a{random_text(rng, extra)}."} for role in roles]


def tekken_path(library, name):
    return Path(library("mistral_common").__file__).parent / f"data/tekken_{name}.json"


@pytest.mark.parametrize("name", ["240718", "240911"])
def test_tekken_equals_mistral_common(library, texts, name):
    path = tekken_path(library, name)
    reference = library("mistral_common.tokens.tokenizers.tekken").Tekkenizer.from_file(path)
    ours = load(path)
    specials = list(map(reference.id_to_piece, range(reference.num_special_tokens)))
    assert ours.get_added_vocab() == {token: i for i, token in enumerate(specials)}
    assert (len(ours), ours.eos_token_id, ours.pad_token_id) == (
        reference.n_words,
        reference.eos_id,
        reference.pad_id,
    )
    assert_ids(ours, lambda text: reference.encode(text, bos=True, eos=False), texts, specials[:22])


@pytest.mark.parametrize("version", ["v3", "v7", "v11", "v13"])
def test_tekken_chats_equal_mistral_common_under_its_template(library, version, tmp_path):
    """The later versions are the real ranks under another number, with their special tokens listed."""
    content = json.loads(tekken_path(library, "240718").read_text())
    content["config"] |= {"version": version, "default_vocab_size": 6000}
    content["vocab"] = content["vocab"][:6000]
    if version != "v3":
        specials = list(library("mistral_common.tokens.tokenizers.base").SpecialTokens)[:22]
        content["special_tokens"] = [
            {"rank": rank, "token_str": token.value, "is_control": True}
            for rank, token in enumerate(specials)
        ]
    path = tmp_path / "tekken.json"
    path.write_text(json.dumps(content))
    templates = library("mistral_common.integrations.chat_templates.chat_templates")
    (tmp_path / "chat_template.jinja").write_text(templates.convert_tokenizer_to_chat_template(path))
    mode = library("mistral_common.protocol.instruct.validator").ValidationMode.finetuning
    reference = library("mistral_common.tokens.tokenizers.mistral").MistralTokenizer.from_file(path, mode)
    request = library("mistral_common.protocol.instruct.request").ChatCompletionRequest
    encoder, rng = Encoder(load(tmp_path), accept_loss="all"), random.Random(0)
    for _ in range(200):
        messages = random_turns(rng, ["[INST]", "</s>", "[IMG]"])
        expected = reference.encode_chat_completion(request.from_openai(messages)).tokens
        assert encoder.encode(messages)["input_ids"] == expected, ascii(messages)


def test_llama_4s_file_equals_metas_class(library, texts):
    module = library("llama_models.llama4.tokenizer")
    path = Path(module.__file__).with_name("tokenizer.model")
    ours, reference = load(path), module.Tokenizer(path)
    assert ours.get_added_vocab() == reference.special_tokens
    assert (len(ours), ours.eos_token_id) == (reference.n_words, reference.eos_id)
    options = {"bos": False, "eos": False, "allowed_special": "all"}
    assert_ids(
        ours, lambda text: reference.encode(text, **options), texts, list(reference.special_tokens)[:20]
    )


@pytest.fixture(scope="module")
def o200k(tokenizer_folder):
    return tokenizer_folder("o200k_base") / "o200k_base.tiktoken"


def test_kimis_folder_equals_tiktoken_with_its_pattern(o200k, texts, tmp_path, monkeypatch):
    """Kimi's own ranks cannot be had here, so o200k's stand in."""
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    ranks = tiktoken.load.load_tiktoken_bpe(str(shutil.copy(o200k, tmp_path / "tiktoken.model")))
    specials = write_kimi_config(tmp_path, len(ranks))
    reference = tiktoken.Encoding("kimi", pat_str=KIMI_SPLIT, mergeable_ranks=ranks, special_tokens=specials)
    texts = texts + [text.replace("a", "中") for text in texts[120:]]
    extra = [*ODD_HAN, *list(specials)[:5]]
    assert_ids(load(tmp_path), lambda text: reference.encode(text, allowed_special="all"), texts, extra)


@pytest.mark.parametrize("name", ["MBartTokenizer", "MBart50Tokenizer"])
def test_mbart_equals_transformers_on_its_real_pieces(name, tokenizer_folder, texts, tmp_path):
    """mBART has XLM-R's SentencePiece file. Saving gives the other form, a tokenizer.json."""
    shutil.copy(tokenizer_folder("xlmr") / "sentencepiece.bpe.model", tmp_path)
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": name}))
    reference = transformers.AutoTokenizer.from_pretrained(tmp_path)
    reference.save_pretrained(tmp_path / "saved")
    assert reference.encode("a")[-1 if name == "MBartTokenizer" else 0] == 250_004
    assert_like_transformers(load(tmp_path), reference, texts[:500])
    saved = transformers.AutoTokenizer.from_pretrained(tmp_path / "saved")
    assert_like_transformers(load(tmp_path / "saved"), saved, texts[:500])


@pytest.fixture(scope="module")
def gpt_oss(library, o200k, tmp_path_factory):
    """Harmony's encoding, and a model folder with its tokens and the published template."""
    harmony = library("openai_harmony")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TIKTOKEN_ENCODINGS_BASE", str(o200k.parent))
        encoding = harmony.load_harmony_encoding(harmony.HarmonyEncodingName.HARMONY_GPT_OSS)
    folder = tmp_path_factory.mktemp("gpt-oss")
    shutil.copy(o200k, folder / "tiktoken.model")
    shutil.copy(Path(trl.__file__).parent / "chat_templates/gptoss.jinja", folder / "chat_template.jinja")
    listed = {i: {"content": encoding.decode([i]), "special": True} for i in range(199_998, 200_019)}
    config = {"added_tokens_decoder": listed, "bos_token": "<|startoftext|>", "eos_token": "<|return|>"}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": [200002, 199999, 200012]}))
    return harmony, encoding, load(folder)


def harmony_messages(harmony, messages, tools, date):
    """OpenAI's messages as Harmony's, with the system text that the template writes."""
    message, role = harmony.Message.from_role_and_content, harmony.Role
    found = [message(role.SYSTEM, harmony.SystemContent.new().with_conversation_start_date(date))]
    developer = harmony.DeveloperContent.new()
    if tools:
        developer.with_function_tools([harmony.ToolDescription(**tool["function"]) for tool in tools])
    if messages[0]["role"] == "system":
        # The template ends the instructions with a blank line, which Harmony has only before tools.
        developer.with_instructions(messages[0]["content"] + ("" if tools else "\n\n"))
    if tools or developer.instructions:
        found.append(message(role.DEVELOPER, developer))
    for one in messages:
        if "thinking" in one:
            found.append(message(role.ASSISTANT, one["thinking"]).with_channel("analysis"))
        if one["role"] == "user":
            found.append(message(role.USER, one["content"]))
        elif "tool_calls" in one:
            call = one["tool_calls"][0]["function"]
            name = f"functions.{call['name']}"
            made = message(role.ASSISTANT, json.dumps(call["arguments"])).with_channel("commentary")
            found.append(made.with_recipient(name).with_content_type("json"))
        elif one["role"] == "tool":
            author = harmony.Author.new(role.TOOL, name)
            made = harmony.Message.from_author_and_content(author, json.dumps(one["content"]))
            found.append(made.with_channel("commentary").with_recipient("assistant"))
        elif one["role"] == "assistant":
            found.append(message(role.ASSISTANT, one["content"]).with_channel("final"))
    return harmony.Conversation.from_messages(found)


def both_rows(gpt_oss, encoder, messages, tools=None):
    harmony, encoding, tokenizer = gpt_oss
    row = encoder.encode(messages, tools)
    date = tokenizer.decode(row["input_ids"]).partition("Current date: ")[2][:10]
    # By default Harmony drops even the last answer's reasoning, if that is the first answer.
    config = harmony.RenderConversationConfig(auto_drop_analysis=False)
    conversation = harmony_messages(harmony, messages, tools, date)
    return row, encoding.render_conversation_for_training(conversation, config)


@pytest.mark.parametrize("split", [None, True])
def test_gpt_oss_chats_equal_harmony(gpt_oss, split):
    """By default only the tokens that frame turns stay text in a message. In Harmony, all do."""
    encoder, rng = Encoder(gpt_oss[2], split_special_tokens=split), random.Random(0)
    spelled = ["<|end|>", "<|start|>", "<|return|>", "<|call|>", "<|message|>"]
    spelled += ["<|constrain|>", "<|reserved_200000|>"] if split else []
    call = {"type": "function", "function": {"name": "get_weather", "arguments": {"city": "Oslo"}}}
    for _ in range(300):
        messages, tools = random_turns(rng, spelled), rng.choice([None, TOOLS])
        if tools and rng.random() < 0.7:
            messages[-1:-1] = [
                {"role": "assistant", "tool_calls": [call]},
                {"role": "tool", "content": "rain"},
            ]
        if rng.random() < 0.5:
            messages[-1]["thinking"] = f"a{random_text(rng, spelled)}."
        row, expected = both_rows(gpt_oss, encoder, messages, tools)
        assert row["input_ids"] == expected, ascii(messages)


def test_harmony_parses_what_gpt_oss_is_trained_on(gpt_oss):
    harmony, encoding, tokenizer = gpt_oss
    messages = chat("question", "answer")
    messages[-1]["thinking"] = "thought"
    labels = [label for label in Encoder(tokenizer).encode(messages)["labels"] if label != -100]
    parsed = encoding.parse_messages_from_completion_tokens(labels, harmony.Role.ASSISTANT)
    assert [(one.channel, one.content[0].text) for one in parsed] == [
        ("analysis", "thought"),
        ("final", "answer"),
    ]
    assert labels[-1] in encoding.stop_tokens_for_assistant_actions()
