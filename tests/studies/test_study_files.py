"""What study files and arguments plan, or why they are refused. Nothing is run."""

import re
from pathlib import Path

import pytest
import yaml

from showonce.commands.main import dispatch
from showonce.core.errors import ShowonceError
from showonce.experiments.studies.catalogue import SHIPPED
from showonce.experiments.studies.settings import SCALES

NAMES = sorted(f"{path.parent.name}/{path.stem}" for path in SHIPPED.glob("*/[!_]*.yaml"))
GOOD = {
    "variables": {"count": {"reduced": 4, "smoke": 2}, "sizes": [64, 96]},
    "inputs": {"textures": {"about": "a folder of photos", "default": None}},
    "steps": {"shards": {"generate": {"count": "$count", "textures": "$textures"}}},
    "cell": {"step": "shards", "value": "v"},
    "rows": {"$px px": {"each": {"px": "$sizes"}, "settings": {"shards": {"width_px": "$px"}}}},
    "columns": {"All": {}},
}


@pytest.fixture
def plan(capsys):
    def run(*argv, **content):
        Path("s.yaml").write_text(yaml.safe_dump(GOOD | content, sort_keys=False))
        dispatch(["study", "s.yaml", "dry_run=true", *argv])
        return [line for line in capsys.readouterr().out.splitlines() if line.startswith("to run")]

    return run


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("paper", sorted({name.partition("/")[0] for name in NAMES}))
def test_a_papers_studies_plan_and_share_their_runs(paper, scale, capsys):
    fewer = ["sizes=250,40000"] * (scale == "paper")  # the ends, since each takes time to check
    own = ["photos=.", *fewer] * (paper == "dome")
    dispatch(["study", paper, f"scale={scale}", "dry_run=true", "seeds=1", *own])
    printed = capsys.readouterr().out
    counts = {name: int(n) for name, n in re.findall(r"^(\S+): (\d+) runs$", printed, re.M)}
    assert sorted(counts) == [name for name in NAMES if name.startswith(paper)]
    assert max(counts.values()) < printed.count("to run: showonce") < sum(counts.values())
    assert not Path("runs").exists()


def test_the_list_the_help_and_the_manual_name_what_there_is(capsys):
    dispatch(["study"])
    listed, manual = capsys.readouterr().out, (SHIPPED.parents[1] / "docs/studies.md").read_text()
    assert [name for name in NAMES if f"  {name} " not in listed] == []
    assert [name for name in NAMES if f"`{name}`" not in manual] == []
    with pytest.raises(SystemExit, match="0"):
        dispatch(["study", "dome/segmenters", "--help"])
    shown = capsys.readouterr().out
    assert all(word in shown for word in ("photos", "segmenter_steps", "on_photos", "scale="))


def test_the_manuals_example_plans(capsys):
    manual = (SHIPPED.parents[1] / "docs/studies.md").read_text()
    Path("s.yaml").write_text(re.search(r"```yaml\n(.*?)```", manual, re.S)[1])
    dispatch(["study", "s.yaml", "scale=smoke", "dry_run=true"])
    assert "15 still to run: 3 generate, 3 train, 9 evaluate" in capsys.readouterr().out


def test_scales_includes_and_overrides_reach_the_commands(plan):
    assert [" count=2 " in line for line in plan("scale=smoke")] == [True, True]
    [line] = plan("sizes=128", "count=9", "shards.seed=5")
    assert "generate count=9 textures=null seed=5 width_px=128 out=runs/studies/runs/" in line
    Path("_base.yaml").write_text("variables: {count: 7, sizes: [80]}")
    [line] = plan(include=["_base.yaml"], variables={"count": 8})
    assert "count=8 textures=null width_px=80" in line


def test_an_input_is_known_by_its_content(plan):
    names = []
    for folder, content in (("a", "1"), ("b c", "1"), ("d", "2")):
        Path(folder).mkdir()
        Path(folder, "wood.jpg").write_text(content)
        names.append(plan(f"textures={folder}")[0].rpartition("/")[2])
    assert names[0] == names[1] != names[2]


def test_a_config_file_cannot_bring_in_a_rig(plan):
    Path("trials.yaml").write_text("rig: none.yaml")
    with pytest.raises(ShowonceError, match="cannot name a rig"):
        plan(steps={"shards": {"evaluate": {"config": "trials.yaml"}}}, rows={"a": {}})


def finding(**keys):
    return {"findings": [{"claim": "c", "row": "64 px"} | keys]}


def step(**settings):
    return {"steps": {"shards": {"generate": {"count": 4} | settings}}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"row": {}}, "s.yaml has no row. The nearest is rows"),
        ({"rows": ["a"]}, "rows must be `key: value` pairs"),
        ({"rows": {"a": None}}, "Row a must hold `key: value` pairs, or be {}"),
        ({"columns": {}}, "needs rows and columns, or pictures"),
        ({"include": ["s.yaml"]}, "includes itself"),
        ({"include": ["none.yaml"]}, "none.yaml, which is not a file"),
        ({"variables": {"shards": 1}}, "$shards would have two meanings"),
        ({"variables": {"sizes": [64], "count": "$count"}}, "$count refers to itself"),
        ({"variables": {"sizes": [64], "count": {"paper": 2}}}, "no value for scale=reduced"),
        ({"inputs": {"textures": {"about": "photos"}}}, "Give textures=…, photos"),
        ({"steps": {"shards": {"generat": {}}}}, "The nearest is generate"),
        (step(count="$cuont"), "has no cuont. The nearest is count"),
        (step(cuont=4), "Study s, step shards: There is no setting cuont"),
        (step(count=-1), "step shards: count=-1 must be between"),
        (step(out="x"), "cannot set out"),
        (step(rig="rig.yaml"), "cannot set rig"),
        ({"title": "$shards"}, "$shards is a path"),
        ({"rows": {"a": {"each": {"px": [1, 2]}}}}, "Two are labelled a"),
        ({"rows": {"a": {"x": "wide"}}}, "x=wide must be a number"),
        ({"rows": {"a": {"x": float("nan")}}}, "x=nan must be a number"),
        ({"cell": {"value": "v"}}, "row 64 px, column All: The cell needs `step`"),
        ({"cell": {"step": "shards"}}, "Give `value`"),
        ({"columns": {"All": {"hits": "k"}}}, "`hits` needs `out_of`"),
        ({"columns": {"All": {"by": "task"}}}, "Say `from` which file"),
        ({"columns": {"All": {"from": "../x.json"}}}, "inside the run's folder"),
        ({"columns": {"All": {"statistic": "max"}}}, "not one of mean, median, sum"),
        ({"reference": "65 px"}, "The nearest is"),
        ({"paper": {"64 px": {"All": [1]}}}, "64 px, All must be a number or text"),
        (finding(), "must have one of above"),
        (finding(about=1), "`about` and `within` go together"),
        (finding(about=1, within=-1), "must not be negative"),
        (finding(above={"column": "Al"}), "has no Al. The nearest is All"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_file_is_refused(plan, content, message):
    with pytest.raises(ShowonceError, match=re.escape(message)):
        plan(**content)


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ("name=dome/gain", "The nearest is dome/gains"),
        ("name=none.yaml", "none.yaml is not a file"),
        ("scale=small", "not one of paper, reduced, smoke"),
        ("cuont=3", "The nearest is count"),
        ("shards=3", "as shards.KEY=VALUE"),
        ("count.x=3", "Give count=VALUE"),
        ("shards.cuont=3", "There is no setting cuont"),
        ("seeds=0", "seeds=0 must be a whole number"),
        ("sizes=", "has no rows at scale=reduced"),
        ("px=128", "has no px"),
        ("workers=0", "workers=0 must be between"),
        ("textures=none", "textures=none does not exist"),
        ("report=true", "not both"),
        ("report=true dry_run=false", "has no such study at scale=reduced"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(plan, argv, message):
    with pytest.raises(ShowonceError, match=re.escape(message)):
        plan(*argv.split())
    assert not Path("runs").exists()


def test_an_override_that_every_cell_would_ignore_is_refused(plan):
    with pytest.raises(ShowonceError, match=r"shards\.width_px=128 would change nothing"):
        plan("shards.width_px=128")
    with pytest.raises(ShowonceError, match="px=128 would change nothing"):
        plan("px=128", variables=GOOD["variables"] | {"px": 64})
    assert len(plan("count=4")) == 2  # its own value is not ignored
