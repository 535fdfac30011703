"""States of version 1, as the release wrote them, give the batches that the release gave."""

import json
import pickle

import pytest

import tokenmill
from loader_states import CALLS, STORED, batches, digest, open_loader, write_data

RUNS = json.loads((STORED / "loader-states.json").read_text())
pytestmark = pytest.mark.filterwarnings("ignore:some rows are too long")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_data(tmp_path_factory.mktemp("data"))


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("strict", [True, False])
def test_the_same_call_resumes_with_the_same_batches_and_so_does_its_next_state(data, name, strict):
    run = RUNS[name]
    state = run["state"]
    for count, expected in zip(run["counts"], run["digests"], strict=True):
        loader = open_loader(data, name)
        loader.load_state_dict(state, strict=strict)
        loader = pickle.loads(pickle.dumps(loader))
        assert digest(batches(loader, count), run["keys"]) == expected
        state = loader.state_dict()


def test_a_run_that_goes_on_losing_tokens_is_warned_once(data):
    loader = open_loader(data, "padded chats")
    loader.load_state_dict(RUNS["padded chats"]["state"])
    with pytest.warns(UserWarning, match="too long") as caught:
        list(loader)
    assert len(caught) == 1


@pytest.mark.parametrize(
    "name", ["windows", "padded text", "packed text", "a mix of windows", "a padded mix", "a cropped mix"]
)
def test_a_released_run_takes_in_new_data(data, name):
    _, options = CALLS[name]
    unchanged = open_loader(data, name)
    unchanged.load_state_dict(RUNS[name]["state"])
    changed = tokenmill.Loader({data["few"]: 1, data["text"]: 5}, 50, seed=7, **options)
    changed.load_state_dict(RUNS[name]["state"], strict=False)
    again = pickle.loads(pickle.dumps(changed))

    def rows_of_text(loader):
        traced = [row for step in range(loader.step, loader.step + 4) for row in loader.trace(step)]
        return [row["row"] for row in traced if row["dataset"].path == data["text"]][:50]

    assert rows_of_text(changed) == rows_of_text(again) == rows_of_text(unchanged)


def test_a_released_packed_mix_cannot_change(data):
    loader = tokenmill.Loader({data["text"]: 1, data["few"]: 2}, 50, 16, "packed", seed=7)
    with pytest.raises(ValueError, match="no places of their own"):
        loader.load_state_dict(RUNS["a packed mix"]["state"], strict=False)
