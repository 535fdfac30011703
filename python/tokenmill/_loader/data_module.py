"""What the data modules share: Lightning's hooks, the ranks and the saved position."""

import functools
import importlib.util
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tokenmill._loader.epochs import Batches, TrainingBatches
from tokenmill._loader.loader import Loader


def _lightning() -> Any:
    """Lightning ships under two names, and a trainer takes only the classes of its own."""
    names = ["lightning.pytorch", "pytorch_lightning"]
    imported = [name for name in names if name in sys.modules]
    for name in imported or names:
        if importlib.util.find_spec(name.partition(".")[0]):
            return importlib.import_module(name)
    raise ModuleNotFoundError(
        "this module needs Lightning: pip install 'tokenmill[lightning]'", name="lightning"
    )


if TYPE_CHECKING:
    from lightning.pytorch import LightningDataModule as LightningDataModule
else:
    LightningDataModule = _lightning().LightningDataModule


class ResumableModule(LightningDataModule):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self._training: TrainingBatches | None = None
        self._restored: dict[str, Any] | None = None

    def setup(self, stage: str | None = None) -> None:
        # A new run starts afresh, on its own ranks. Lightning loads a checkpoint after this.
        if stage == "fit" and self.trainer is not None and self.trainer.global_step == 0:
            self._training = None

    def teardown(self, stage: str | None = None) -> None:
        self._restored = None

    def state_dict(self) -> dict[str, Any]:
        """The position in the training data: plain values, the same on every rank. None is the start."""
        return {"train": self._restored if self._training is None else self._training.state_dict()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Resumes, on any number of ranks. A trainer that only evaluates ignores the position."""
        if self.trainer is not None and self.trainer.state.fn != "fit" and not self.trainer.state.stopped:
            return
        self._restored = state_dict["train"]
        if self._training is not None and self._restored is None:
            self._training.loader.seek(0)
        if self._training is not None:
            self._training.load_state_dict(self._restored or self._training.state_dict())

    def _training_batches(self, open_loader: Callable[..., Loader], finish: Any) -> TrainingBatches:
        if self._training is None:
            batches = TrainingBatches(self._placed(open_loader), finish, self._running_trainer)
            if self._restored is not None:
                batches.load_state_dict(self._restored)
            self._training = batches
        return self._training

    def _evaluation_batches(self, open_loader: Callable[..., Loader], finish: Any) -> Batches:
        return Batches(self._placed(open_loader), finish)

    def _placed(self, open_loader: Callable[..., Loader]) -> Callable[[], Loader]:
        return functools.partial(self._open_on_rank, open_loader)

    def _open_on_rank(self, open_loader: Callable[..., Loader]) -> Loader:
        if self.trainer is None:
            return open_loader()
        # These are the data-parallel ranks, also where a strategy splits the model.
        place = self.trainer.distributed_sampler_kwargs or {"rank": 0, "num_replicas": 1}
        return open_loader(rank=place["rank"], world_size=place["num_replicas"])

    def _running_trainer(self) -> Any:
        is_fitting = (
            self.trainer is not None and self.trainer.state.fn == "fit" and not self.trainer.state.stopped
        )
        return self.trainer if is_fitting else None
