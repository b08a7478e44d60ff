import json
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import pytest
import yaml

from showonce.experiments.studies.catalogue import find_studies
from showonce.experiments.studies.layout import Study
from showonce.experiments.studies.records import History, Record, Results
from showonce.experiments.studies.report import Report

_spec = spec_from_file_location("sweep_fixtures", Path(__file__).parents[1] / "sweeps/conftest.py")
_sweeps = module_from_spec(_spec)
_spec.loader.exec_module(_sweeps)
logged, own_fork_server = _sweeps.logged, _sweeps.own_fork_server


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def recorded():
    """Writes s.yaml, and the results that its runs would leave in runs/studies.

    `found` gets a run's settings, and gives its metrics, its trials, or None if it failed.
    """

    def record(found, **content):
        steps = {"run": {"evaluate": {"policy": "$policy", "seed": "$seed"}}}
        base = {"steps": steps, "variables": {"policy": "a"}, "columns": {"All": {}}}
        base["rows"] = {"$policy": {"each": {"policy": ["a", "b"]}}}
        content["cell"] = {"step": "run", "value": "v"} | content.get("cell", {})
        content["variables"] = base["variables"] | content.get("variables", {})
        Path("s.yaml").write_text(yaml.safe_dump(base | content, sort_keys=False))
        study = Study(find_studies(["s.yaml"])[0], "reduced", {})
        results = Results(Path("runs/studies"))
        history = History(commands=[{"command": "showonce study s.yaml", "seconds": 0}])
        for request in study.requests():
            history.runs[request.key] = request.key
            (folder := Path("runs/studies/runs", request.key)).mkdir(parents=True, exist_ok=True)
            result = found(**dict(request.settings))
            if isinstance(result, list):
                (folder / "trials.jsonl").write_text("\n".join(map(json.dumps, result)))
            metrics = result if isinstance(result, dict) else {}
            error = "it broke" if result is None else None
            results.keep(folder, Record("trials", metrics, error, [], {}), [])
        results.save_history("s", "reduced", history)
        return Report(study, results)

    return record
