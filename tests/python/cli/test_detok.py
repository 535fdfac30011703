"""`megatron detokenize`, against digests of what Habana's detok.py wrote for the same flags."""

from hashlib import sha256

import pytest

from detok_cases import gpt2_flags, random_command
from made_datasets import write_pair
from upstream_digests import recorded


@pytest.mark.parametrize("seed", recorded("detok"))
def test_the_files_are_habanas(cli, tmp_path, seed):
    flags = random_command(int(seed), tmp_path)
    cli("megatron", "detokenize", *flags)
    for split, (size, expected) in recorded("detok")[seed].items():
        written = (tmp_path / f"out/{split}.text").read_bytes()
        # detok.py ends a blend where it first overdraws a dataset.
        is_blend = str(tmp_path / f"{'all' if '--data-path' in flags else split}1") in flags
        assert sha256(written[:size] if is_blend else written).hexdigest()[:16] == expected


def test_where_the_data_may_be_named(cli, tmp_path):
    pair = write_pair(tmp_path / "pair", [[40, 41, 42, 43]])
    command = ["megatron", "detokenize", *gpt2_flags(tmp_path)[0], "--seq-length", 4, "--detokenizer_output"]

    def written(folder, *flags):
        notices = cli(*command, tmp_path / folder, *flags).stderr
        return {file.name: file.read_text() for file in (tmp_path / folder).iterdir()}, notices

    whole, notices = written("a", "--data-path", pair, "--split", 1, "--test-data-path", "absent")
    assert list(whole) == ["train.text"] and 'ignored  "--test-data-path"' in notices
    assert written("b", "--aml-data-download-path", tmp_path, "--data-path", "pair")[0] == whole
    assert written("c", "--valid-data-path", pair)[0] == {"valid.text": whole["train.text"]}
    assert "--data-path or --train-data-path is required" in cli(*command, tmp_path, status=2).stderr
    assert "--test-data-path: " in cli(*command, tmp_path, "--test-data-path", 0, pair, status=2).stderr
