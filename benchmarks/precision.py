"""How close Servo ends to the demonstrated pose, and how long it takes, beside SIFT and RANSAC.

    python benchmarks/precision.py meshes=DIR trials=200 out=runs/precision.jsonl
    python benchmarks/precision.py methods=true_masks trials=50

Each object appears as it is and painted plain. With `out`, a stopped run continues.
"""

import json
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import asdict, dataclass, field
from functools import cache, partial
from pathlib import Path

# Times are one core's, so no library may start threads of its own.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", LP_NUM_THREADS="1")

import cv2
import numpy as np

from showonce.benchmarks.free_flight import Conditions, Flight, Outcome, TrueFinder, painted
from showonce.benchmarks.sift_servo import SiftServo
from showonce.commands.main import run
from showonce.configs.loader import check_choice, load_settings
from showonce.core.errors import ShowonceError
from showonce.core.objects.meshes import find_meshes, load_mesh
from showonce.core.objects.procedural import random_object
from showonce.core.objects.symmetry import ROUND
from showonce.perception.reference import innermost_px
from showonce.policies.servo.servo import Servo


def point_on(mask):
    """Where a user would click: well inside the object."""
    return tuple(map(int, innermost_px(mask)))


# Only `servo` is the product as shipped. It is told neither a mask nor the distance.
METHODS = {
    "servo": lambda flight: Servo(flight.reference, flight.K, point_on(flight.reference_mask)),
    "sift": lambda flight: SiftServo(flight),
    "true_masks": lambda flight: Servo(flight.reference, flight.K, finder=TrueFinder(flight)),
}


@dataclass
class Settings:
    meshes: Path | None = (
        None  # the textured ones are used; default: a new procedural object a trial
    )
    methods: list[str] = field(default_factory=lambda: ["servo", "sift"])
    trials: int = 200
    seed: int = 0
    workers: int = 1
    out: Path | None = None  # a file of one JSON line per trial and method
    conditions: Conditions = field(default_factory=Conditions)


@cache
def _scans(folder):
    models = [load_mesh(path) for path in find_meshes(Path(folder))]
    scans = [model for model in models if model.parts[0].material.texture is not None]
    if not scans:
        raise ShowonceError(f"meshes={folder} holds no textured mesh.")
    return scans


def make_flight(settings, trial):
    """The same scene for every method. Odd trials are painted plain."""
    rng = np.random.default_rng([settings.seed, trial])
    if settings.meshes is None:
        model, others = random_object(rng), None
    else:
        others = list(_scans(settings.meshes))
        model = others.pop(trial // 2 % len(others))
        others = [
            others[i] for i in rng.permutation(len(others))[: settings.conditions.distractors]
        ]
    model = painted(model, rng) if trial % 2 else model
    return Flight(model, rng, settings.conditions, others), model


def _run_trial(settings, job):
    trial, method = job
    cv2.setNumThreads(1)
    flight, model = make_flight(settings, trial)
    with closing(flight):
        try:
            outcome = flight.fly(METHODS[method](flight))
        except ShowonceError as error:  # a refused reference is a failure, with the camera unmoved
            outcome = Outcome("refused", str(error), *flight.errors(flight.start), 0, 0, [])
    is_plain = all(part.material.texture is None for part in model.parts)
    about = {"object": model.name, "plain": is_plain, "symmetry": flight.symmetry}
    return {"trial": trial, "method": method, **about, "outcome": asdict(outcome)}


def summarise(rows, rate_hz):
    outcomes = [Outcome(**row["outcome"]) for row in rows]
    step_ms = [ms for outcome in outcomes for ms in outcome.step_ms] or [np.nan]
    errors_mm = [outcome.error_mm for outcome in outcomes]
    turns_deg = [row["outcome"]["error_deg"] for row in rows if row["symmetry"] != ROUND]
    return {
        "trials": len(rows),
        "within": sum(o.is_within for o in outcomes),
        "aligned_within": sum(o.status == "aligned" and o.is_within for o in outcomes),
        "aligned_outside": sum(o.status == "aligned" and not o.is_within for o in outcomes),
        "median_mm": np.median(errors_mm),
        "mean_mm": np.mean(errors_mm),
        "median_deg": np.median(turns_deg or [np.nan]),  # a round object has no error to count
        "median_step_ms": np.median(step_ms),
        "p99_step_ms": np.quantile(step_ms, 0.99),
        "median_s": np.median([len(o.step_ms) for o in outcomes]) / rate_hz,
        "lowest_mm": min(o.lowest_mm for o in outcomes),
    }


def _earlier_rows(out, scenes):
    rows = [json.loads(line) for line in out.read_text().splitlines()] if out.exists() else []
    if any(row["scenes"] != scenes for row in rows):
        raise ShowonceError(f"out={out} holds trials of other settings. Name another file.")
    return rows


def main(argv):
    settings = load_settings(Settings, argv)
    for method in settings.methods:
        check_choice("methods", method, list(METHODS))
    scenes = f"{settings.meshes} {settings.seed} {settings.conditions}"
    out = settings.out or Path(os.devnull)
    rows = _earlier_rows(out, scenes)
    done = {(row["trial"], row["method"]) for row in rows}
    jobs = [(trial, method) for trial in range(settings.trials) for method in settings.methods]
    out.parent.mkdir(parents=True, exist_ok=True)
    pool = ProcessPoolExecutor(settings.workers, multiprocessing.get_context("spawn"))
    with pool, out.open("a") as file:
        for row in pool.map(partial(_run_trial, settings), [j for j in jobs if j not in done]):
            rows.append(row)
            print(json.dumps(row | {"scenes": scenes}), file=file, flush=True)
            line = "{trial} {method} {object}: {status} {error_mm:.2f} mm {error_deg:.3f}° {reason}"
            print(line.format(**row, **row["outcome"]), flush=True)
    print("\nSimulated results:")
    for method in settings.methods:
        for name, plain in (("all", (True, False)), ("textured", (False,)), ("plain", (True,))):
            chosen = [r for r in rows if r["method"] == method and r["plain"] in plain]
            if chosen := [row for row in chosen if row["trial"] < settings.trials]:
                figures = summarise(chosen, settings.conditions.rate_hz).items()
                print(f"{method}, {name}:", *(f"{key}={value:.4g}" for key, value in figures))


if __name__ == "__main__":
    sys.exit(run(main))
