"""Before simulated trials, each baseline learns once from each demonstration."""

import shutil
import sys
from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..configs.launching import Needs
from ..policies.demonstration import Demonstration
from ..policies.demonstration_files import load_demonstration
from ..sim.layout import AREA_M
from ..sim.setup import Origin, build_setup
from ..sim.world import BASE_T_START
from ..trials.practice import Budget
from ..trials.results import Costs
from ..trials.scripted import shown_bottleneck
from ..trials.simulated_practice import SimulatedPractice
from .baselines.learner import Site
from .baselines.learning import learn
from .baselines.records import EXPERIENCE, is_learned, learned_folder
from .baselines.reusing import find_learned, take_over
from .evaluation_settings import EvaluateSettings, suits
from .launching.jobs import run_jobs
from .threads import use_one_thread, workers_that_share_a_gpu

_MEMORY_GB = 4


@dataclass(frozen=True)
class LearningJob:
    policy: str
    demonstration: str  # a folder within `out`
    out: Path
    settings: EvaluateSettings
    source: Path | None  # where another run has it already

    @property
    def name(self) -> str:
        return f"learn-{self.policy}-{Path(self.demonstration).name}"


def plan_learning(
    settings: EvaluateSettings, demonstrations: Mapping[str, Demonstration], out: Path
) -> list[LearningJob]:
    """What is still to be learned from these, by folder. It writes nothing."""
    jobs = []
    for folder, shown in demonstrations.items():
        for name in settings.learners:
            is_done = is_learned(learned_folder(out, folder, name))
            if suits(name, shown.origin["task"]) and not is_done:
                source = find_learned(name, shown, settings, True) if settings.learned else None
                jobs.append(LearningJob(name, folder, out, settings, source))
    return sorted(jobs, key=lambda job: job.policy == "bc")  # the quickest last, to fill the gaps


def learning_needs(settings: EvaluateSettings) -> Needs:
    return Needs(_MEMORY_GB, workers=workers_that_share_a_gpu(settings, _MEMORY_GB))


def run_learning(jobs: list[LearningJob], settings: EvaluateSettings, out: Path) -> None:
    for job in jobs:
        if job.source is not None:
            take_over(job.source, out, job.demonstration)
    if not (left := {job.name: job for job in jobs if job.source is None}):
        return
    print(f"Learning {len(left)} baseline(s) before the trials.", file=sys.stderr)
    with closing(run_jobs(_learn, left, settings, learning_needs(settings), out)) as finished:
        for name, costs in tqdm(finished, total=len(left), unit="baseline", disable=None):
            job = left[name]
            tqdm.write(f"{job.policy}, {job.demonstration}: {Costs(**costs)}.", sys.stderr)


def _learn(job: LearningJob) -> dict[str, Any]:
    settings = job.settings
    use_one_thread(settings)
    shown = load_demonstration(job.out / job.demonstration)
    origin = Origin(**shown.origin)
    setup = build_setup(origin, settings.sim)

    def open_practice(budget: Budget, width_px: int) -> closing[SimulatedPractice]:
        rng = origin.practice_rng(settings.seed, round(budget.used_s))
        return closing(SimulatedPractice(budget, setup, settings.limits, width_px, rng))

    area_m = float(AREA_M[0]), float(AREA_M[1])
    site = Site(BASE_T_START, shown_bottleneck(setup), 0.0, area_m, settings.limits, open_practice)
    costs = learn(job.policy, shown, site, settings, job.out, job.demonstration, simulated=True)
    # It is large, and the simulator can make it again.
    shutil.rmtree(learned_folder(job.out, job.demonstration, job.policy) / EXPERIENCE, True)
    return asdict(costs)
