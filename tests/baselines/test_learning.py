"""Each baseline that must first learn does so, in an easy case of the simulator's task `reach`."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch

from showonce.core.geometry import make_pose
from showonce.experiments.baselines import bc, ctf, rrl
from showonce.experiments.baselines.experience import Experience
from showonce.experiments.baselines.learner import Given, Site
from showonce.experiments.trial_settings import TrialSettings
from showonce.networks.cloning import CloningNetwork
from showonce.networks.weights import save_weights
from showonce.policies.baselines.cloning import Cloning
from showonce.policies.baselines.cloning_settings import BcSettings, RrlSettings
from showonce.policies.baselines.ctf_settings import CtfSettings
from showonce.robot.safety import Limits
from showonce.sim.devices import simulated_robot
from showonce.sim.layout import AREA_M, BASE_T_AREA, Layout
from showonce.sim.settings import Imperfections
from showonce.sim.setup import Origin, build_setup
from showonce.sim.world import BASE_T_START, World
from showonce.trials.loop import run_policy
from showonce.trials.scripted import demonstrate, demonstrate_from_start, shown_bottleneck
from showonce.trials.simulated_practice import SimulatedPractice

SEED = 1
BC = BcSettings(steps=500, width_px=32, relight=False)


class Table:
    """One demonstration, from which to learn, and the same table and light for trials."""

    def __init__(self, folders):
        origin, self._folders = Origin("reach", 1), folders
        self._setup = setup = build_setup(origin, Imperfections(wrist_width_px=160))
        from_start = demonstrate_from_start(setup, origin)
        self._shown = replace(demonstrate(setup, origin), from_start=from_start)
        self._site = Site(
            BASE_T_START, shown_bottleneck(setup), 0.0, tuple(AREA_M), Limits(), self._practice
        )

    def given(self, **groups):
        torch.manual_seed(SEED)
        settings = TrialSettings(timeout_s=12, **groups)
        experience = Experience(self._folders.mktemp("experience"))
        return Given(self._shown, self._site, settings, experience, SEED, torch.device("cpu"))

    def policy(self, module, learned, given):
        """By way of a file, as in a run."""
        name = module.__name__.rpartition(".")[2]
        file = self._folders.mktemp("weights") / f"{name}.safetensors"
        save_weights(file, name, learned.network, learned.tensors)
        return module.make_policy(file, self._shown, given.settings)

    def miss(self, policy, base_T_object=BASE_T_AREA, base_T_start=BASE_T_START):
        """How far from the bottleneck it ends, in mm and degrees."""
        setup = self._setup
        with closing(World(setup, Layout([base_T_object]), setup.lighting, base_T_start)) as world:
            run_policy(simulated_robot(world, np.random.default_rng(SEED)), policy)
            error_m, error_rad = setup.task.targets[0].bottleneck_error(world.physics)
        return 1000 * error_m, np.degrees(error_rad)

    def _practice(self, budget, width_px):
        rng = np.random.default_rng(SEED)
        return closing(SimulatedPractice(budget, self._setup, Limits(), width_px, rng))


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield Table(tmp_path_factory)
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def cloned(table):
    given = table.given(bc=BC)
    return bc.learn(given), given


def test_bc_learns_the_way_and_finds_back_to_it_by_sight(table, cloned):
    given = table.given(bc=replace(BC, steps=1))
    assert table.miss(table.policy(bc, bc.learn(given), given))[0] > 100
    policy = table.policy(bc, *cloned)
    assert table.miss(policy)[0] < 10
    beside = make_pose((0.02, -0.015, 0)) @ BASE_T_START  # from where a replay would miss by 25 mm
    assert table.miss(policy, base_T_start=beside)[0] < 12


def test_rrl_learns_to_undo_a_drift_of_the_cloned_policy(table, cloned):
    learned, _ = cloned
    drifting = CloningNetwork(learned.network).eval().requires_grad_(False)
    drifting.load_state_dict(learned.tensors)
    drifting.head[-1].bias[:2] += torch.tensor([0.018, -0.018]) / drifting.twist_unit[:2]
    given = table.given(bc=BC, rrl=RrlSettings(episodes=17))
    improved = table.policy(rrl, rrl.improve(drifting, given), given)

    # Those without noise. The last is where TD3 has got to, whichever one was kept.
    first, *_, last = list(given.experience)[::4]
    assert not first["shares"].any()
    assert last["distances"][-5:].mean() < 0.9 * first["distances"][-5:].mean()
    assert last["shares"][:, :2].mean(0) @ [-1, 1] > 0.4  # against the drift
    assert np.mean(np.abs(last["shares"]) > 0.95) < 0.1  # and not stuck at its bounds
    assert table.miss(improved)[0] < 0.85 * table.miss(Cloning(drifting, BC.overtime_s))[0]


def test_ctf_learns_to_align_with_an_object_that_is_moved_and_turned(table):
    given = table.given(ctf=CtfSettings(minutes=0.4, steps=100))
    trained = table.policy(ctf, ctf.learn(given), given)
    given = replace(given, settings=TrialSettings(timeout_s=6, ctf=CtfSettings(0.4, steps=1)))
    untrained = table.policy(ctf, ctf.learn(given), given)  # from the same pictures
    moved = BASE_T_AREA @ make_pose((0.05, -0.04, 0), (0, 0, np.radians(30)))
    assert table.miss(untrained, moved)[0] > 20
    error_mm, error_deg = table.miss(trained, moved)
    assert error_mm < 5 and error_deg < 10
