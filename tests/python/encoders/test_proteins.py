"""Building proteins, against transformers' EsmTokenizer, and decoding them."""

import gzip
import json
import sys

import pytest
import tokenizers
import transformers

import tokenmill
from building import write
from proteins import RESIDUES, UNK, VOCABULARY, random_sequences, rows_in, write_esm

MESSY = [*RESIDUES * 2, *RESIDUES.lower(), *"XBJj*.- \t1é\xa0\u200b\x1cßıﬃẖ", "<mask>", "<"]


@pytest.fixture(scope="module")
def esm(tmp_path_factory):
    return write_esm(tmp_path_factory.mktemp("esm"))


@pytest.fixture(scope="module")
def reference(esm):
    return transformers.EsmTokenizer.from_pretrained(esm)


@pytest.fixture
def proteins(esm, tmp_path):
    def build(content, name="in.fasta", **options):
        inputs = iter(content) if isinstance(content, list) else write(tmp_path / name, content)
        return tokenmill.build(inputs, **{"tokenizer": esm, "kind": "protein", **options})

    return build


def test_residues_do_not_collapse_into_one_unknown(esm, proteins):
    encode = tokenmill.Tokenizer.load(esm).encode
    assert [encode(text) for text in ["MKT", "mkt", "MJJK"]] == [
        [0, 20, 15, 11, 2],
        [0, 3, 2],
        [0, 20, 3, 15, 2],
    ]
    dataset = proteins(["MKT", "mkt", "MJJK"])
    assert rows_in(dataset) == [[0, 20, 15, 11, 2], [0, 20, 15, 11, 2], [0, 20, 3, 3, 15, 2]]
    assert dataset.manifest["records"]["counts"] == {"unknown_residues": 2, "unknown_runs": 2}
    assert rows_in(proteins(">a\nM\r\nk\n\nT\n>b\nMKT", strict=True)) == [[0, 20, 15, 11, 2]] * 2
    with pytest.raises(tokenmill.DataError, match=r'in.fasta:3: residue 2 is "J"'):
        proteins(">a\nMKT\n>b\nM\nJJK\n", strict=True)


@pytest.mark.parametrize("max_length", [None, 3, 12])
@pytest.mark.parametrize("keep_case", [False, True])
def test_ids_are_the_references_for_the_upper_case(proteins, reference, max_length, keep_case):
    sequences = random_sequences(300, 20, MESSY) + random_sequences(100, 20, RESIDUES + RESIDUES.lower())
    dataset = proteins(sequences, max_length=max_length, keep_case=keep_case)
    # With a space between two residues, the reference gives each an id.
    upper = [" ".join(sequence.upper()) for sequence in sequences]
    whole = reference(upper)["input_ids"]
    assert (
        rows_in(dataset) == reference(upper, truncation=bool(max_length), max_length=max_length)["input_ids"]
    )
    counts = dataset.manifest["records"]["counts"]
    assert counts.get("cut", 0) == sum(len(ids) > (max_length or 1000) for ids in whole)
    assert counts.get("cut_tokens", 0) == sum(map(len, whole)) - dataset.tokens
    assert counts["unknown_runs"] == sum(ids.count(UNK) for ids in whole)
    assert counts["unknown_residues"] == sum(c not in VOCABULARY and not c.isspace() for c in "".join(upper))


def test_every_character_that_upper_cases_to_ascii_does_so(proteins, reference):
    characters = [c for c in map(chr, range(128, sys.maxunicode)) if c.upper().encode("ascii", "ignore")]
    assert len(characters) == 17
    assert rows_in(proteins(characters)) == reference([" ".join(c.upper()) for c in characters])["input_ids"]


@pytest.mark.parametrize("sequence", ["MK*", "Mß", "M<mask>", "M\u200bK", "M1"])
def test_strict_mode_refuses_what_has_no_id(proteins, sequence):
    dataset = proteins(["M K\xa0t", sequence], strict=True, bad_records="skip", max_bad_share=1)
    assert rows_in(dataset) == [[0, 20, 15, 11, 2]]
    assert dataset.manifest["records"]["dropped"] == {"unknown_residue": 1}


def test_a_tokenizer_that_merges_residues_is_followed_unless_strict(proteins, sample_tokenizer):
    reference = tokenizers.Tokenizer.from_file(str(sample_tokenizer / "tokenizer.json"))
    merged = next(
        token for token in sorted(reference.get_vocab()) if token.isascii() and token.isupper() and token[1:]
    )
    options = {"tokenizer": sample_tokenizer, "eod": False}
    assert rows_in(proteins([merged], **options)) == [reference.encode(merged.upper()).ids]
    assert rows_in(proteins([merged], strict=True, **options)) == [list(map(reference.token_to_id, merged))]


def test_a_tokenizer_that_wants_spaces_is_served(proteins, tmp_path):
    write(tmp_path / "bert/vocab.txt", "\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *RESIDUES]))
    write(
        tmp_path / "bert/tokenizer_config.json",
        '{"tokenizer_class": "BertTokenizer", "do_lower_case": false}',
    )
    reference = transformers.AutoTokenizer.from_pretrained(tmp_path / "bert")
    assert rows_in(proteins(["MKT"], tokenizer=tmp_path / "bert")) == [reference.encode("M K T")]
    assert rows_in(proteins(["MKT"], tokenizer=tmp_path / "bert", strict=True)) == [reference.encode("M K T")]


def test_the_case_is_kept_for_each_id(proteins):
    dataset = proteins(["MkT-", "aJJ Kß"], keep_case=True)
    assert rows_in(dataset, "is_upper") == [[0, 1, 0, 1, 0, 0], [0, 0, 1, 1, 1, 0, 0, 0]]
    assert [dataset.decode(row) for row in range(2)] == ["MkT-", "aXXKss"]


@pytest.mark.parametrize(
    ("remove", "left"), [("stop", "MK-T"), ("gaps", "MKTX"), (["insertions", "gaps", "stop"], "MT")]
)
def test_symbols_can_be_removed(proteins, remove, left):
    dataset = proteins(">a\nMk-T*\n", "in.a3m", remove=remove)
    assert dataset.decode(0) == left
    assert dataset.manifest["records"]["counts"]["removed_symbols"] == 5 - len(left)


def test_a_table_has_peptides_where_pandas_sees_gaps(proteins):
    dataset = proteins('\ufeffid,Sequence\r\n1,NA\r\n\r\n2,"null"\r\n', "in.csv", keep="id:int64")
    assert [(dataset.decode(row), dataset[row]["id"]) for row in range(2)] == [("NA", 1), ("NULL", 2)]


def test_an_empty_cell_or_a_missing_column_is_reported(proteins):
    with pytest.raises(tokenmill.DataError, match=r"in.csv:3: .* is empty"):
        proteins("id,Sequence\n1,MK\n2,\n", "in.csv")
    assert rows_in(proteins("id,Sequence\n2,\n", "in.csv", keep_empty=True)) == [[0, 2]]
    with pytest.raises(tokenmill.DataError, match=r'in.csv:\d: no field "sequence"; .*"seq"'):
        proteins("id,seq\n1,MK\n", "in.csv")


@pytest.mark.parametrize(
    ("content", "entries"),
    [
        (">a\nMKT>b desc\nAAA\n", [("a", "MKT", 1), ("b desc", "AAA", 2)]),
        (">a x>y\nM\nKT\ufeff>b\nA>c\nG", [("a x>y", "MKT", 1), ("b", "A", 3), ("c", "G", 4)]),
        ("#3\t1\n>101\nMKT\n\0>102\nAAA\n\0", [("101", "MKT", 2), ("102", "AAA", 4)]),
        (">ss_pred PSIPRED\nCHH\n>ss_conf\n987\n>a\nMKT\n; a > b\n", [("a", "MKT", 5)]),
    ],
)
def test_joined_files_and_alignments(proteins, content, entries):
    dataset = proteins(content, "in.a3m")
    rows = range(len(dataset))
    assert [(dataset[row]["header"], dataset.decode(row), dataset.origin(row)[1]) for row in rows] == entries


def test_text_before_the_first_header_is_refused(proteins):
    with pytest.raises(tokenmill.DataError, match=r"in.fasta:1: expected a header"):
        proteins("MK\n>a\nT\n")


@pytest.mark.parametrize(
    "options", [{"max_length": 2}, {"remove": "ends"}, {"kind": "text", "strict": True}, {"keep": "header"}]
)
def test_bad_options_are_refused(proteins, options):
    with pytest.raises(ValueError):
        proteins(["MK"], **options)


def test_fasta_comes_back(cli, esm, tmp_path):
    lines = []
    for number, sequence in enumerate([*random_sequences(50, 200, RESIDUES + "mkt-"), ""]):
        lines += [
            f">sp|{number % 40}| protéine",
            *(sequence[at : at + 60] for at in range(0, len(sequence), 60)),
        ]
    source = write(tmp_path / "in.fa.gz", gzip.compress("\r\n".join(lines).encode()))
    cli("build", source, "--as", "protein", "--keep-case", "--strict", "-t", esm, "-o", tmp_path / "data")
    assert cli("decode", tmp_path / "data", "--format", "fasta").stdout.splitlines() == lines


def test_rows_without_a_label_are_numbered(cli, proteins):
    assert [row["header"] for row in proteins(">a\nM\n>\nK\n")] == ["a", "seqnum000000002"]
    path = proteins("Sequence\nMK\nmJt\n", "in.csv").path
    assert cli("decode", path, "--format", "fasta").stdout == ">seqnum000000000\nMK\n>seqnum000000001\nMXT\n"
    assert json.loads(cli("decode", path, "--rows", "0").stdout) == {"text": "MK"}


def test_splits_are_fasta_files(cli, proteins, tmp_path):
    path = proteins(">a\nM\n>b\nK\n>c\nT\n").path
    cli("decode", path, "--format", "fasta", "--split", "1,1,1", "-o", tmp_path / "splits")
    assert (tmp_path / "splits/test.fasta").read_text() == ">c\nT\n"


def test_users_text_cannot_start_a_fasta_record(cli, proteins, build):
    path = proteins([{"sequence": "MK", "header": "a\n>b"}]).path
    assert cli("decode", path, "--format", "fasta").stdout == ">a >b\nMK\n"
    assert "FASTA" in cli("decode", build(iter([">x"])).path, "--format", "fasta", status=1).stderr


def test_the_summary_counts_what_was_lost(cli, esm, tmp_path):
    source = write(tmp_path / "in.csv", "Sequence\nMJJKTTT\nM\n")
    said = cli(
        "build", source, "--as", "protein", "--max-length", 5, "-t", esm, "-o", tmp_path / "data"
    ).stderr
    assert "1 document cut" in said
    assert "2 residues not in the vocabulary" in said
