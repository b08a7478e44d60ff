from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
from omegaconf import MISSING

from showonce.configs.loader import load_settings, peek
from showonce.core.errors import ShowonceError


@dataclass(frozen=True)
class Optimiser:
    rate: float = 0.1  # per step
    widths: tuple[int, ...] = (8, 16)


@dataclass
class Settings:
    out: Path = MISSING
    name: str = "a"
    count: int = 1
    limit: int | None = 5
    shuffle: bool = True
    tasks: list[str] = field(default_factory=list)
    optimiser: Optimiser = field(default_factory=Optimiser)


def load(*argv, presets=()):
    return load_settings(Settings, ["out=x", *argv], presets)


def file(tmp_path, content, name="my.yaml"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return tmp_path / name


def test_the_result_is_real_dataclasses():
    settings = load(
        "--count=3", "optimiser.rate=1e-3", "optimiser.widths=[1, 2,3]", "shuffle=False"
    )
    assert settings == Settings(Path("x"), "a", 3, 5, False, [], Optimiser(0.001, (1, 2, 3)))


def test_a_group_as_a_wandb_agent_sends_it():
    settings = load("--optimiser={'rate': 0.5, 'widths': [2]}", "name={'a'}")
    assert (settings.optimiser, settings.name) == (Optimiser(0.5, (2,)), "{'a'}")
    with pytest.raises(ShowonceError, match=r"nearest is optimiser\.rate"):
        load("--optimiser={'rat': 0.5}")


def test_the_command_line_beats_a_file_which_beats_a_preset(tmp_path):
    preset = file(tmp_path, "name: p\ncount: 2\nlimit: 2\noptimiser: {rate: 2}", "preset.yaml")
    config = file(tmp_path, "count: 3\nlimit: 3\noptimiser.widths: [3]")
    settings = load("limit=4", f"config={config}", presets=[preset])
    assert (settings.name, settings.count, settings.limit) == ("p", 3, 4)
    assert settings.optimiser == Optimiser(2.0, (3,))
    assert [peek([f"config={config}"], key) for key in ("count", "name")] == ["3", None]


@pytest.mark.parametrize("text", ["a,b", "[a,b]", "['a', 'b']", "a, b,"])
def test_lists(text):
    assert load(f"tasks={text}").tasks == ["a", "b"]


@pytest.mark.parametrize("text", ["null", "None"])
def test_null_is_none_only_where_none_is_allowed(text):
    settings = load(f"--limit={text}", f"name={text}")
    assert (settings.limit, settings.name) == (None, text)


def test_typed_text_stays_text():
    rng = np.random.default_rng(0)
    pieces = [*"${}\\=:#[]'\" ,é0?", "${", "no", "1e3", "${oc.env:HOME}"]
    for text in ["007", *("".join(rng.choice(pieces, 5)) for _ in range(150))]:
        settings = load(f"name={text}", f"out={text}")
        assert (settings.name, settings.out) == (text, Path(text))


def test_a_home_folder_is_expanded(tmp_path):
    config = file(tmp_path, "out: ~/runs")
    assert load_settings(Settings, [f"config={config}"]).out == Path.home() / "runs"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(tmp_path, encoding):
    text = "name: café\r\ntasks: grasp\r\noptimiser:\r\n  # rate: 1\r\n"
    settings = load(f"config={file(tmp_path, text.encode(encoding))}")
    assert (settings.name, settings.tasks, settings.optimiser) == ("café", ["grasp"], Optimiser())


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("cuont=2", "no setting cuont. The nearest is count"),
        ("optimizer.rate=2", "The nearest is optimiser.rate"),
        ("rate=2", "The nearest is optimiser.rate"),
        ("optimiser=adam", "set one of optimiser.rate, optimiser.widths"),
        ("count=1.5", "count=1.5 is not valid"),
        ("count=null", "count=null is not valid"),
        ("optimiser.rate=nan", "optimiser.rate=nan is not valid"),
        ("shuffle=maybe", "shuffle=maybe is not valid"),
        ("optimiser.widths=1,x", "optimiser.widths=1,x is not valid"),
        ("out=", "out= is not valid"),
        ("--count", "Expected key=value, not '--count'"),
        ("config=absent.yaml", "config=absent.yaml is not a file"),
    ],
)
def test_a_bad_argument_is_named_in_one_line(argument, message):
    with pytest.raises(ShowonceError) as error:
        load(argument)
    assert message in str(error.value)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("optimiser:\n  rat: 1", "The nearest is optimiser.rate"),
        ("count: 1\ncount: 2", "duplicate key"),
        ("optimiser:\n\trate: 1", "line 2"),
        ("count=3", "`key: value` lines"),
        ("- count", "`key: value` lines"),
        ("name: no", "in quotes"),
        ("name: !!python/object/apply:os.getcwd []", "Cannot read"),
        (b"name: caf\xe9", "Cannot read"),
        pytest.param("#" * 1_000_001, "too large", id="large"),
    ],
)
def test_a_bad_file_is_named_in_one_line(tmp_path, content, message):
    with pytest.raises(ShowonceError, match=r"my\.yaml") as error:
        load(f"config={file(tmp_path, content)}")
    assert message in str(error.value)
    assert "\n" not in str(error.value)


def test_a_required_setting_is_asked_for():
    with pytest.raises(ShowonceError, match="Give out="):
        load_settings(Settings, [])


def test_help_lists_values_and_comments(capsys):
    with pytest.raises(SystemExit, match="0"):
        load_settings(Settings, ["count=7", "--help"])
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    for expected in (["out=(required)"], ["count=7"], ["optimiser.rate=0.1", "per", "step"]):
        assert expected in lines


def test_a_file_whose_name_holds_a_comma_is_not_a_list(tmp_path):
    @dataclass
    class Files:
        demo: list[Path] = MISSING

    clip, names = file(tmp_path, "", "take 1, red.mp4"), [letter * 100 for letter in "abc"]
    assert load_settings(Files, [f"demo={clip}"]).demo == [clip]
    assert load_settings(Files, [f"demo={','.join(names)}"]).demo == list(map(Path, names))
