"""Rows with the same text and other pictures are other rows, to every part that compares rows."""

import base64

import pytest
from PIL import Image

import tokenmill
from media_cases import save_model


@pytest.fixture
def build_pictures(tmp_path):
    model = save_model(tmp_path / "model", "qwen2_vl")

    def build(name, shades, embedded=False):
        folder = tmp_path / f"{name}-pictures"
        folder.mkdir()
        records = []
        for shade in shades:
            file = folder / f"{shade}.png"
            Image.new("RGB", (56, 56), (shade, 0, 0)).save(file)
            image = (
                "data:image/png;base64," + base64.b64encode(file.read_bytes()).decode()
                if embedded
                else file.name
            )
            records.append({"query": "<image>Is it red?", "response": "Yes.", "images": [image]})
        return tokenmill.build(records, model, tmp_path / name, kind="chat", media_dir=folder)

    return build


@pytest.mark.parametrize("embedded", [False, True])
def test_only_the_same_picture_makes_a_copy(build_pictures, tmp_path, embedded):
    built = build_pictures("in", [*range(40), 0], embedded)
    assert built.inspect()["duplicate_rows"] == 1
    assert len(tokenmill.dedup(built, tmp_path / "out")) == 40
    assert 5 < len(built.train_test_split(test_size=0.4)["test"]) < 30


def test_the_same_names_in_another_folder_are_other_pictures(build_pictures, tmp_path):
    one, other = build_pictures("a", range(3)), build_pictures("b", range(3))
    assert len(tokenmill.dedup(one, tmp_path / "out", against=other)) == 3
    with pytest.raises(tokenmill.DatasetError, match="cannot merge unlike media_dir"):
        tokenmill.merge([one, other], tmp_path / "both")
