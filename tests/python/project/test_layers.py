"""The rules of docs/architecture.md, checked against the sources' #include lines."""

import re

import pytest

# The layer that implements each public header, or that owns what it declares.
PUBLIC_HEADERS = {
    "error.h": "base",
    "tokenizer.h": "tokenizer",
    "dataset.h": "store",
    "build_options.h": "options",
    "chat.h": "options",
    "media.h": "options",
    "prompt.h": "options",
    "protein.h": "options",
    "build.h": "pipeline",
    "loader.h": "sampling",
}
VECTOR_CODE = re.compile(
    r"intrin\.h|arm_neon\.h|simd/intrinsics\.h|\b_mm\d*_\w+\(|\b__m(128|256|512)|\bv[a-z0-9]+q_[usf]\d+\("
    r"|\bvector_size\b|gnu::target|__builtin_ia32"
)


def sources(folder):
    found = sorted(path for path in folder.rglob("*") if path.suffix in (".h", ".cpp"))
    assert found, folder
    return found


def includes(path):
    """Each with its opening quote or angle bracket."""
    return re.findall(r'^\s*#\s*include\s*([<"][^>"]+)', path.read_text(), re.MULTILINE)


@pytest.fixture(scope="module")
def layers(repository):
    """From the lowest up."""
    return re.findall(r"^\| `src/(\w+)` \|", (repository / "docs/architecture.md").read_text(), re.MULTILINE)


def test_the_table_has_every_layer_in_the_order_of_the_build(repository, layers):
    assert sorted(layers) == sorted(path.name for path in (repository / "src").iterdir() if path.is_dir())
    assert layers == re.findall(r"add_subdirectory\(src/(\w+)\)", (repository / "CMakeLists.txt").read_text())


def test_a_layer_includes_only_itself_and_those_before_it(repository, layers):
    def layer_of(include):
        folder, _, name = include[1:].partition("/")
        if folder == "tokenmill":
            return PUBLIC_HEADERS[name]
        return folder if include.startswith('"') or folder in layers else None

    wrong = [
        (str(path.relative_to(repository)), include[1:])
        for position, layer in enumerate(layers)
        for path in sources(repository / "src" / layer)
        for include in includes(path)
        if layer_of(include) not in [None, *layers[: position + 1]]
    ]
    assert wrong == []


def test_only_the_store_sees_a_datasets_open_files(repository):
    folders = {
        path.relative_to(repository).parts[:2]
        for root in ("include", "src", "python/src")
        for path in sources(repository / root)
        if '"store/stored_dataset.h' in includes(path)
    }
    assert folders == {("src", "store")}


def test_only_encoders_and_the_inference_of_roles_compare_kinds_or_column_suffixes(repository):
    comparison = re.compile(
        r'\bkind"?\]? [=!]= (Json\()?"(text|chat|prompt|protein|calibration)"'
        r'|ends_with\((kInputIds|kLabels|kAttentionMask|"\w*(input_ids|labels|loss_scale|mask)")'
    )
    found = {
        str(path.relative_to(repository / "src"))
        for layer in ("store", "pipeline", "transform", "sampling", "report", "calibration")
        for path in sources(repository / "src" / layer)
        if comparison.search(path.read_text())
    }
    assert found == {"store/roles.cpp"}


def test_public_headers_include_only_each_other_and_the_standard_library(repository):
    headers = sources(repository / "include/tokenmill")
    assert {path.name for path in headers} == set(PUBLIC_HEADERS)
    wrong = [
        (path.name, include[1:])
        for path in headers
        for include in includes(path)
        if not re.fullmatch(r'<[a-z_]+|"tokenmill/\w+\.h', include)
    ]
    assert wrong == []


def test_vector_code_stays_in_its_layer(repository):
    folders = {
        path.parent
        for root in ("include", "src", "python/src")
        for path in sources(repository / root)
        if VECTOR_CODE.search(path.read_text())
    }
    assert folders == {repository / "src/simd"}
