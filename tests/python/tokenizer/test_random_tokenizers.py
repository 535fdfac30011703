"""Ids, offsets and decoded text of random configurations, against `tokenizers`."""

import pytest

from compare import check_random_configuration


@pytest.mark.parametrize("first_seed", range(0, 600, 100))
def test_random_configurations_match_the_reference(first_seed, tmp_path):
    compared = sum(check_random_configuration(seed, tmp_path) for seed in range(first_seed, first_seed + 100))
    assert compared > 85
