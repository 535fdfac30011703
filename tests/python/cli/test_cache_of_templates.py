"""`cache clear` and the templates that were converted from ms-swift."""

from building import write


def test_only_converted_templates_are_removed(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENMILL_CACHE", str(tmp_path))
    converted = write(tmp_path / "ms-swift/4.5.2" / ("0a" * 16 + ".json"), "{}")
    own = write(tmp_path / "ms-swift/swift/dataset_info.json", "{}")
    cli("cache", "clear")
    assert (converted.exists(), own.exists()) == (False, True)
