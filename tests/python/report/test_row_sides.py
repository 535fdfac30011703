"""What `inspect` shows of chats and of prompts with answers."""

from building import TOKENIZER, write

TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}{{ eos_token }}{% endfor %}"


def row_text(cli, dataset, *flags):
    return cli("inspect", dataset.path, "--row", 0, *flags).stdout.replace("│", "")


def test_a_preference_pair_shows_both_sides(build, cli):
    record = {"prompt": "Which?", "chosen": "wheat", "rejected": "chaff"}
    dataset = build(iter([record]), kind="chat", chat_template=TEMPLATE, pairs=True)
    chosen, _, rejected = row_text(cli, dataset).partition("rejected_input_ids")
    assert "wheat<|endoftext|>⟧" in chosen and "chaff<|endoftext|>⟧" in rejected
    assert "chaff" not in row_text(cli, dataset, "--column", "chosen_input_ids")
    assert "xxh128" not in cli("inspect", dataset.path).stdout


def test_an_encoder_decoders_row_shows_its_target(build, cli):
    dataset = build(
        iter([{"a": "mill", "b": "flour"}]), kind="prompt", prompt="{a}", target="{b}", seq2seq=True
    )
    assert "flour" in row_text(cli, dataset).partition("column     labels")[2]


def test_a_long_run_of_one_special_token_is_folded(build, cli):
    dataset = build(iter(["<|endoftext|>" * 100 + "a" + "<|endoftext|>" * 2]))
    assert row_text(cli, dataset).endswith("\n<|endoftext|> ×100a" + "<|endoftext|>" * 3 + "\n")


def test_conversations_that_are_read_as_text_lead_to_a_chat_build(cli, tmp_path):
    file = write(tmp_path / "a.jsonl", b'{"messages": [{"role": "user", "content": "Hi"}]}\n')
    assert "--as chat" in cli("count", file, "-t", TOKENIZER, status=1).stderr
