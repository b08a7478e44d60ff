"""Builds a settings dataclass from presets, YAML files and the command line."""

import ast
import difflib
import inspect
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import Field, fields, is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import yaml
from omegaconf import DictConfig, OmegaConf, read_write
from omegaconf.errors import OmegaConfBaseException

from ..core.errors import ShowonceError
from ..core.files import write_atomically

T = TypeVar("T")
type Preset = Path | dict[str, Any]  # a YAML file, or what one would hold

CONFIGS = Path(__file__).parent
MAX_FILE_BYTES = 1_000_000
LISTED_LAST = {"help": "last"}  # a field's metadata, if most users can do without it
_HELP = {"-h", "--help"}


def load_settings[T](schema: type[T], argv: Sequence[str], presets: Sequence[Preset] = ()) -> T:
    """The schema's defaults, overridden by `presets`, then `config=FILE`, then `key=value`."""
    config = OmegaConf.structured(schema)
    leaves = _leaf_types(schema)
    for key, value, source in _assignments(argv, presets):
        with _naming(source):
            if _is_setting(leaves, key, value):
                _assign(config, key, value, leaves[key])
    missing = sorted(OmegaConf.missing_keys(config))
    if wants_help(argv):
        if not missing:
            OmegaConf.to_object(config)  # so that --help after a whole command checks it
        print("Settings, as key=value or in config=FILE:", *_describe(schema, config), sep="\n")
        raise SystemExit(0)
    if missing:
        raise ShowonceError(f"Give {' and '.join(f'{key}=…' for key in missing)} (see --help).")
    return cast(T, OmegaConf.to_object(config))


def peek(argv: Sequence[str], key: str) -> str | None:
    """One setting, ahead of the rest, for a command whose schema or presets depend on it."""
    values = [value for name, value, _ in _assignments(argv, ()) if name == key]
    return None if not values or _is_null(values[-1]) else str(values[-1])


def check_keys(schema: type, argv: Sequence[str], open_group: str | None = None) -> None:
    """Refuses a mistyped key, for a command with slow work to do before `load_settings`.

    Any key in `open_group` passes.
    """
    leaves = _leaf_types(schema)
    for key, value, source in _assignments(argv, ()):
        if key.partition(".")[0] != open_group:
            with _naming(source):
                _is_setting(leaves, key, value)


def check_schema(schema: type, label: str) -> None:
    """Refuses a user's dataclass whose settings could not be typed, saved and read back."""
    try:
        OmegaConf.structured(schema())
    except (TypeError, OmegaConfBaseException) as error:
        raise ShowonceError(
            f"{label} needs a default and a plain type for each field: {str(error).splitlines()[0]}"
        ) from error
    for key, annotation in _leaf_types(schema).items():
        if any(dict in (kind, get_origin(kind)) for kind in (annotation, *get_args(annotation))):
            raise ShowonceError(f"{label}.{key} is a dict. Make it a dataclass.")


def wants_help(argv: Sequence[str]) -> bool:
    return not _HELP.isdisjoint(argv)


def check_choice(key: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise ShowonceError(f"{key}={value} is not one of {', '.join(choices)}.")


def check_range(key: str, value: float | None, low: float, high: float) -> None:
    """Passes None, which leaves a setting to its default."""
    if value is not None and not low <= value <= high:
        raise ShowonceError(f"{key}={value} must be between {low} and {high}.")


def _assignments(
    argv: Sequence[str], presets: Sequence[Preset]
) -> Iterator[tuple[str, object, Path | None]]:
    """(dotted key, value, the file that it came from), weakest first."""
    typed = []
    for argument in argv:
        key, equals, text = argument.removeprefix("--").partition("=")
        if key and equals:
            typed.append((key, text))
        elif argument not in _HELP:
            hint = " Quote a value that has spaces." if typed and argument[:1] != "-" else ""
            raise ShowonceError(f"Expected key=value, not {argument!r} (see --help).{hint}")
    for preset in [*presets, *(find_file(text) for key, text in typed if key == "config")]:
        tree, path = (read_yaml(preset), preset) if isinstance(preset, Path) else (preset, None)
        yield from ((key, value, path) for key, value in flatten(tree))
    branches = [{key: _as_group(text)} for key, text in typed if key != "config"]
    yield from ((key, value, None) for branch in branches for key, value in flatten(branch))


def _as_group(text: str) -> object:
    """A W&B agent sends nested parameters as Python would print their dict."""
    if text.startswith("{'"):
        with suppress(SyntaxError, ValueError, TypeError):
            if isinstance(group := ast.literal_eval(text), dict):
                return group
    return text


def find_file(name: str, key: str = "config") -> Path:
    """The user's file, or a shipped one, so that `config=configs/…` works in any folder."""
    for path in (Path(name).expanduser(), CONFIGS.parent / name):
        if path.is_file():
            return path
    raise ShowonceError(f"{key}={name} is not a file.")


def plain(value: Any) -> Any:
    """Nested settings with only JSON's types in them."""
    return json.loads(json.dumps(value, default=str))


def write_yaml(path: Path, content: dict[str, Any]) -> None:
    text = yaml.safe_dump(content, sort_keys=False, width=100)
    write_atomically(path, _escaped(text).encode())


def read_yaml(path: Path, resolve: bool = True) -> dict[Any, Any]:
    """Without `resolve`, any `${…}` stays as it is written."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ShowonceError(f"{path} is over {MAX_FILE_BYTES:,} bytes, too large for settings.")
    try:
        with path.open("rb") as file:
            content = OmegaConf.to_container(OmegaConf.load(file), resolve=resolve)
    except (OSError, yaml.YAMLError, OmegaConfBaseException) as error:
        raise ShowonceError(f"Cannot read {path}: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict) or any("=" in str(key) for key in content):
        raise ShowonceError(f"{path} must hold `key: value` lines.")
    return content


def flatten(tree: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _leaf_types(schema: Any, prefix: str = "") -> dict[str, Any]:
    """The annotation of every setting, by dotted key."""
    hints = get_type_hints(schema)
    leaves: dict[str, Any] = {}
    for name in (field.name for field in fields(schema)):
        if is_dataclass(hints[name]):
            leaves |= _leaf_types(hints[name], f"{prefix}{name}.")
        else:
            leaves[prefix + name] = hints[name]
    return leaves


@contextmanager
def _naming(source: Path | None) -> Iterator[None]:
    try:
        yield
    except ShowonceError as error:
        raise ShowonceError(f"{source}: {error}" if source else str(error)) from error


def _is_setting(leaves: dict[str, Any], key: str, value: object) -> bool:
    """False for a section of a file whose lines are all commented out. Raises for a wrong key."""
    if key in leaves:
        return True
    if value is None and any(name.startswith(f"{key}.") for name in leaves):
        return False
    raise ShowonceError(f"There is no setting {key}. {_suggestion(key, list(leaves))}")


def _assign(config: DictConfig, key: str, value: object, annotation: Any) -> None:
    group, _, name = key.rpartition(".")
    section = OmegaConf.select(config, group)
    try:
        with read_write(section):  # it may be frozen
            OmegaConf.update(section, name, _coerce(value, annotation), merge=False)
    except (OmegaConfBaseException, ShowonceError) as error:
        reason = str(error).splitlines()[0].rstrip(".")
        raise ShowonceError(f"{key}={value} is not valid: {reason}.") from error


def _suggestion(key: str, valid: list[str]) -> str:
    if inside := [name for name in valid if name.startswith(f"{key}.")]:
        return f"It is a group: set one of {', '.join(inside)}."

    def likeness(name: str) -> float:  # users also leave out the group, or name the wrong one
        typed, last = key.rpartition(".")[2], name.rpartition(".")[2]
        if "_" in last and typed == "".join(word[:1] for word in last.split("_")):
            typed = last  # initials, as in lr
        pairs = ((key, name), (typed, last))
        return sum(difflib.SequenceMatcher(None, a.lower(), b).ratio() for a, b in pairs)

    return f"The nearest is {max(valid, key=likeness)} (see --help)."


def _is_null(value: object) -> bool:
    return value in (None, "null", "None")  # a W&B agent spells it the last way


def _coerce(value: object, annotation: Any) -> object:
    """Readies a value for OmegaConf, which converts text to the annotated type.

    Typed text is never read as YAML, so `out=007` and `out=a: b` name those very folders.
    """
    is_union = get_origin(annotation) in (Union, UnionType)
    options = get_args(annotation) if is_union else (annotation,)
    if NoneType in options and _is_null(value):
        return None
    for option in options:
        if get_origin(option) in (list, tuple):
            kind = get_args(option)[0]
            items = [value] if kind in (Path, str) and _names_a_file(value) else _items(value)
            return [_coerce(item, kind) for item in items]
    is_number = set(options) <= {int, float, bool, NoneType}
    if (float in options and str(value).lower() == "nan") or (is_number and "${" in str(value)):
        raise ShowonceError("it is not a number")
    if set(options) <= {str, Path, NoneType} and isinstance(value, bool | float):
        raise ShowonceError("YAML reads it as a number or a switch, so put it in quotes")
    if not isinstance(value, str):
        return str(value) if Path in options and isinstance(value, int) else value
    if not value and Path in options:
        raise ShowonceError("the path is empty")
    text = str(Path(value).expanduser()) if Path in options and value[:2] == "~/" else value
    return _escaped(text)


def _escaped(text: str) -> str:
    """Text that OmegaConf will not interpolate."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def _names_a_file(value: object) -> bool:
    """Then its commas and brackets make no list. `Path.exists` would raise on a long list."""
    return isinstance(value, str) and os.path.exists(os.path.expanduser(value))  # noqa: PTH110, PTH111


def _items(value: object) -> list[Any]:
    """A list, given as one, as `a,b` or `[a,b]`, or as a lone item."""
    if not isinstance(value, str):
        return list(value) if isinstance(value, list | tuple) else [value]
    inside = value[1:-1] if value[:1] + value[-1:] in ("[]", "()") else value
    return [item.strip(" '\"") for item in inside.split(",") if item.strip()]


def _is_listed_last(field: Field[Any]) -> bool:
    return field.metadata == LISTED_LAST


def _describe(schema: Any, config: DictConfig, prefix: str = "") -> Iterator[str]:
    """A line per setting: its present value, and the comment beside its field."""
    source = ""
    for base in schema.__mro__[:-1]:
        with suppress(OSError):  # a class made at run time has no source
            source += inspect.getsource(base)
    comments = dict(re.findall(r"^    (\w+):.*  # (.*)$", source, re.MULTILINE))
    hints = get_type_hints(schema)
    for name in (field.name for field in sorted(fields(schema), key=_is_listed_last)):
        if is_dataclass(hints[name]):
            yield from _describe(hints[name], config[name], f"{prefix}{name}.")
        else:
            value = "(required)" if OmegaConf.is_missing(config, name) else config[name]
            yield f"  {f'{prefix}{name}={value}':<40} {comments.get(name, '')}".rstrip()
