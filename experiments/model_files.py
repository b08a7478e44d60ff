"""What a model's file must define, and the import of that file, which waits until it is needed."""

import sys
from dataclasses import dataclass, is_dataclass
from functools import cache
from importlib import import_module, invalidate_caches
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Protocol, get_type_hints

from ..configs.loader import check_schema
from ..core.errors import ShowonceError

if TYPE_CHECKING:
    from ..datamodules.shards import MakeExamples
    from .models import TrainableModule

_GUIDE = "docs/new-model.md has the whole contract."
_FILE_NAMES = {
    "KIND": "the kind of data set that it reads",
    "Settings": "a dataclass",
    "Module": "a LightningModule that takes the settings",
    "examples_per_sample": "a function of the settings",
    "make_examples": "a function of the settings",
}


class ModelFile(Protocol):
    """The names that a model's file defines.

    docs/new-model.md lists the optional ones.
    """

    KIND: str
    Settings: type  # a dataclass, whose field `network` is stored with the weights

    def Module(self, settings: Any) -> TrainableModule: ...
    def examples_per_sample(self, settings: Any) -> int: ...
    def make_examples(self, settings: Any) -> MakeExamples: ...


@dataclass(frozen=True)
class LateFile:
    """Stands for a `ModelFile`, which is imported on first use. Unlike a module, it pickles."""

    module: str
    path: Path | None = None  # of a file that Python would not find by itself
    settings_module: str | None = None  # has the same `KIND` and `Settings`, and imports no torch

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in ("KIND", "Settings") and self.settings_module:
            return getattr(import_module(self.settings_module), name)
        return getattr(_imported(self.module, self.path), name)

    def __reduce__(self) -> tuple[Any, ...]:
        return LateFile, (self.module, self.path, self.settings_module)

    def __post_init__(self) -> None:
        # By name and through sys.path, so that the file can import its neighbours, and worker
        # processes can unpickle its classes. It goes last, where it hides no library.
        if self.path is not None and str(self.path.parent) not in sys.path:
            sys.path.append(str(self.path.parent))


@cache
def _imported(module: str, path: Path | None) -> ModuleType:
    if path is not None:
        _require_free_name(path)
    import_module("..networks", __package__)  # which must come before any torchvision
    file = import_module(module)
    _check_file(file)
    return file


def _require_free_name(path: Path) -> None:
    invalidate_caches()
    spec = find_spec(path.stem)
    if spec is None or spec.origin is None or Path(spec.origin).resolve() != path.resolve():
        raise ShowonceError(
            f"model={path} cannot be imported, as Python has another {path.stem}. Rename the file."
        )


def _check_file(file: ModuleType) -> None:
    where = file.__file__
    if missing := [f"{n} ({what})" for n, what in _FILE_NAMES.items() if not hasattr(file, n)]:
        raise ShowonceError(f"{where} must define {' and '.join(missing)}. {_GUIDE}")
    schema: Any = file.Settings
    if not (is_dataclass(schema) and is_dataclass(get_type_hints(schema).get("network"))):
        raise ShowonceError(
            f"{where}: Settings must be a dataclass whose field `network` is one too. {_GUIDE}"
        )
    check_schema(file.Settings, f"{where}: Settings")


def check_module(module: Any, model: str) -> None:
    """Fails at once, and not at the first validation, if a `Module` lacks what training uses."""
    wanted = [(module, "Module", n) for n in ("monitor", "monitor_mode", "pictures", "network")]
    if hasattr(module, "network"):
        names = ("learned_state", "load_learned_state")
        wanted += [(module.network, "Module.network", name) for name in names]
    if missing := [f"{label}.{name}" for owner, label, name in wanted if not hasattr(owner, name)]:
        raise ShowonceError(f"model={model} lacks {' and '.join(missing)}. {_GUIDE}")
    if not str(module.monitor).startswith("val") or module.monitor_mode not in ("min", "max"):
        raise ShowonceError(
            f"model={model}: Module.monitor must begin with val, and monitor_mode be min or max."
        )
