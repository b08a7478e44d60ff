"""The models that can be trained and scored. Choosing one imports none of its code."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, make_dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ..configs.loader import check_keys, check_range, peek
from ..core.errors import ShowonceError
from ..core.weights_files import is_checkpoint, safetensors_header
from ..datamodules.data_sets import DataSets
from ..datamodules.settings import LoaderSettings
from .artifacts import SHIPPED, local_weights
from .model_files import LateFile, ModelFile, check_module

if TYPE_CHECKING:
    from lightning import LightningModule

    from ..core.arrays import Image
    from ..datamodules.shards import ShardDataModule
else:
    LightningModule = object

T = TypeVar("T")

# Each is a file in lightning_modules/, whose settings may be apart from it in configs/models/.
MODELS = ("segmenter", "matcher", "servoer", "actions", "meta")
_CHOICES = f"one of {', '.join(MODELS)}, or your own model's .py file or module"
_PACKAGE = __name__.partition(".")[0]


class TrainableModule(LightningModule):
    """What training uses of a model's `Module`. It is for type checking: nothing inherits it.

    It may also have `start_from_data(batches)`, which a run from scratch calls first.
    """

    monitor: str  # chooses the best weights; validation metrics' names begin with "val"
    monitor_mode: str  # "min" or "max"
    network: Any  # has learned_state() and load_learned_state(state)
    pictures: list[Image]  # filled during validation


@dataclass(frozen=True)
class Model:
    name: str  # of its weights file, and inside it
    file: ModelFile
    own_source: str | None = None  # the file or module of a user's model

    @property
    def source(self) -> str:
        """What `model=` takes to find it from any folder."""
        return self.own_source or self.name

    def check_keys(self, base: type, argv: Sequence[str]) -> None:
        """Refuses a mistyped key before weights are fetched, or a user's file imports torch."""
        if self.own_source is not None:
            try:
                check_keys(base, argv, open_group="module")
            except ShowonceError as error:
                raise ShowonceError(f"{error} The model's own are under module.*") from error
        check_keys(self.schema(base), argv)

    def schema(self, base: type[T]) -> type[T]:
        """A command's settings, with this model's own under `module`."""
        module = ("module", self.file.Settings, field(default_factory=self.file.Settings))
        return make_dataclass(base.__name__, [module], bases=(base,))

    def stored_settings(self, weights: str | Path) -> dict[str, Any]:
        """A preset that gives the network the shape that these weights need."""
        if weights == SHIPPED and self.own_source is not None:
            raise ShowonceError(f"model={self.name} has no shipped weights. Give weights=RUN.")
        file = local_weights(weights, self.name)
        if is_checkpoint(file):
            from ..networks.weights import load_weights

            return {"module": {"network": load_weights(file, self.name)[0]}}
        return {"module": {"network": safetensors_header(file).network_of(self.name, file)}}

    def settings_for_data(self, settings: T, sets: DataSets, split: str) -> T:
        """The model's settings, completed with whatever the data decides, such as classes.

        The largest data set decides. One that does not suit the model, or the others, is refused.
        """
        from ..datamodules.samples import read_samples

        for member in sorted(sets, key=lambda member: -member.manifest.samples):
            shards = member.manifest.split(split) or member.manifest.shards
            try:
                if hasattr(self.file, "check_manifest"):
                    self.file.check_manifest(member.manifest)
                if hasattr(self.file, "settings_for_data") and shards:
                    sample = read_samples(member.location, shards[0])[0]
                    settings = cast(T, self.file.settings_for_data(settings, sample))
            except ShowonceError as error:
                raise ShowonceError(f"data={member.location}: {error}") from error
        return settings

    def module(self, settings: Any, weights: str | Path | None) -> TrainableModule:
        from ..networks.weights import load_weights

        module = self.file.Module(settings)
        check_module(module, self.source)
        if weights is not None:
            state = load_weights(local_weights(weights, self.name), self.name)[1]
            try:
                module.network.load_learned_state(state)
            except RuntimeError as error:
                raise ShowonceError(
                    f"weights={weights} do not fit the network. Leave module.network.* unset."
                ) from error
        return module

    def data(
        self, settings: Any, sets: DataSets, loader: LoaderSettings, seed: int = 0
    ) -> ShardDataModule:
        from ..datamodules.shards import ShardDataModule

        smallest = getattr(self.file, "MIN_BATCH_SIZE", 2)  # batch normalisation needs two
        check_range("loader.batch_size", loader.batch_size, smallest, 65536)
        make, count = self.file.make_examples(settings), self.file.examples_per_sample(settings)
        return ShardDataModule(sets, make, count, loader, seed)


def chosen_model(argv: Sequence[str]) -> Model:
    """The model that `model=` names."""
    text = peek(argv, "model")
    if text is None:
        raise ShowonceError(f"Give model=…, {_CHOICES}.")
    return find_model(text)


def find_model(text: str) -> Model:
    """A model of ours by name, or a user's by its file or module, whose code will be run."""
    if text in MODELS:
        light = f"{_PACKAGE}.configs.models.{text}"
        code = f"{_PACKAGE}.lightning_modules.{text}"
        file = LateFile(code, settings_module=light if find_spec(light) else None)
        return Model(text, cast(ModelFile, file))
    path = Path(text).expanduser().resolve() if text.endswith(".py") else None
    if path is not None and not path.is_file():
        raise ShowonceError(f"model={text} is not a file.")
    if path is None and not _is_module(text):
        raise ShowonceError(f"model={text} is not {_CHOICES}.")
    name = name_of(str(path or text))
    if name in MODELS or not re.fullmatch(r"[\w-]+", name, re.ASCII):
        raise ShowonceError(
            f"model={text} needs another name: letters, digits and _, and not one of "
            f"{', '.join(MODELS)}, whose weights its own would pass for."
        )
    file = LateFile(name if path else text, path)
    return Model(name, cast(ModelFile, file), str(path or text))


def name_of(source: str) -> str:
    """The name of the model that this file or module holds."""
    return Path(source).stem if source.endswith(".py") else source.rpartition(".")[2]


def _is_module(name: str) -> bool:
    try:
        spec = find_spec(name) if all(map(str.isidentifier, name.split("."))) else None
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # its package is there, and lacks something that it imports
        return False
    return spec is not None and spec.origin is not None  # a mere folder has none
