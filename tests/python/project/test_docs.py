"""The docs' commands run, on small stand-ins, and their links lead somewhere."""

import json
import re
import shutil
from collections import Counter

import pytest

from doc_files import write_inputs, write_other_models, write_qwen_models
from doc_pages import BLOCK, PAGES, ROOT, blocks_of, pages_with_commands, run_page
from proteins import random_sequences


@pytest.fixture(scope="module")
def files(tmp_path_factory, sample_texts, prompt_models):
    folder = tmp_path_factory.mktemp("docs")
    chats = [*map(json.loads, (ROOT / "examples/sample/chats.jsonl").read_text().splitlines())]
    write_inputs(folder, [*sample_texts, " ".join(sample_texts) * 4] * 4, chats, random_sequences(20, 400))
    write_qwen_models(folder)
    write_other_models(folder, prompt_models)
    return folder


@pytest.mark.parametrize("page", pages_with_commands())
def test_the_commands_run(page, files, tmp_path):
    done = run_page(page, shutil.copytree(files, tmp_path / "page"))
    assert done.returncode == 0, done.stderr


def test_few_blocks_are_not_run():
    assert Counter(page for page in PAGES for block in blocks_of(page) if block.mark == "not run") == {
        "README.md": 1,
        "docs/benchmarks.md": 3,
        "docs/clusters.md": 2,
        "docs/quantizing.md": 1,
        "docs/contributing.md": 3,
        "docs/installing.md": 3,
        "docs/named-templates.md": 1,
        "docs/object-storage.md": 2,
    }


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```sh\ntokenmill build --no-such-flag\ntrue\n```", "--no-such-flag"),
        ("```sh\ntrue  # exit code 1\n```", "test 0 = 1"),
        ("```python\nmodel.train()\n```", "NameError"),
        ("```python\n1 + 1  # 3\n```", "gives 2"),
        ("<!-- needs torch -->\n```sh\nfalse\n```", "CalledProcessError"),
        ("```bash\ntrue\n```", "the language must be"),
        ("```text\n$ tokenmill cache\n```", "belong into an sh block"),
        ("<!-- not run -->\n```sh\ntrue\n```", "name the file or reason"),
        ("- In a list:\n  ```sh\n  true\n  ```", "would not be run"),
        ("Indented:\n\n    tokenmill cache", "would not be run"),
    ],
)
def test_a_rotten_page_fails(text, complaint, tmp_path):
    (tmp_path / "page.md").write_text(text + "\n")
    done = run_page(tmp_path / "page.md", tmp_path, with_torch=True)
    assert done.returncode != 0 and complaint in done.stderr


def prose_of(path):
    return BLOCK.sub("", path.read_text())


def links_of(page):
    prose = re.sub(r"`[^`\n]*`", "", prose_of(ROOT / page))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose) if "://" not in link]


def anchors_of(path):
    headings = re.findall(r"^#+ (.+)", prose_of(path), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES)
def test_relative_links_resolve(page):
    for link in links_of(page):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_lists_every_page():
    assert set(PAGES) - set(links_of("README.md")) == {"README.md"}


# Those of ms-swift, Megatron, SLURM, CMake and pytest, which the docs name beside ours.
OTHER_TOOLS_FLAGS = {
    *("--add_non_thinking_prefix", "--agent_template", "--disable_ignore_empty_think", "--enable_thinking"),
    *("--loss_scale", "--max_pixels", "--preserve_thinking", "--response_prefix", "--system", "--template"),
    *("--truncation_strategy", "--use_chat_template", "--dataloader-type", "--array", "--build", "--preset"),
    "--lf",
}


@pytest.mark.parametrize("page", PAGES)
def test_the_flags_and_names_in_prose_are_public(page):
    surface = (ROOT / "tests/data/public-surface.txt").read_text()
    code = " ".join(re.findall(r"`([^`\n]+)`", prose_of(ROOT / page)))
    flag = r"(?<![\w-])--[a-z][\w-]*"
    assert set(re.findall(flag, code)) - OTHER_TOOLS_FLAGS <= set(re.findall(flag, surface))
    for name in re.findall(r"(?<![\w./])tokenmill\.(?!json)[\w.]*\w", code):
        owner, _, member = name.rpartition(".")
        members = re.search(rf"^class {owner}\b.*\n((?: .*\n)*)", surface, re.MULTILINE)
        is_member = members and re.search(rf"^    (\w+ )?{member}\b", members[1], re.MULTILINE)
        assert is_member or re.search(rf"{name}\b", surface), name
