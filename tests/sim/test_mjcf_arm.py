"""A user's arm: seven joints with other axes and lengths, in degrees, with a hand of its own."""

from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
import trimesh

from showonce.configs.loader import load_settings
from showonce.core.errors import ShowonceError
from showonce.policies.imitation import Imitation
from showonce.policies.servo.command import ServoCommand, ServoStatus
from showonce.robot.moves import move_to
from showonce.sim.devices import simulated_robot
from showonce.sim.engine import mujoco
from showonce.sim.mjcf_arm import load_arm
from showonce.sim.settings import Imperfections
from showonce.sim.setup import Origin, build_setup
from showonce.trials.scripted import demonstrate
from showonce.trials.simulated import run_episode, trial_world

ARM = """
<mujoco>
  <default><joint range="-170 170"/><geom rgba="1 0.4 0 1"/></default>
  <asset><mesh name="wrist" file="wrist.stl" scale="0.001 0.001 0.001"/></asset>
  <worldbody>
    <geom type="plane" size="1 1 1"/>
    <body name="stand" pos="0.05 -0.03 0" euler="0 0 90">
      <geom type="box" size="0.08 0.08 0.05" pos="0 0 0.05"/>
      <body name="badge" pos="0.08 0 0.05"><geom type="ellipsoid" size="0.01 0.03 0.02"/></body>
      <body name="object" pos="0 0 0.1">
        <joint name="j1" axis="0 0 1"/><geom type="cylinder" size="0.06 0.12" pos="0 0 0.12"/>
        <body pos="0 0 0.2">
          <joint name="j2" axis="0 1 0" pos="0 0 0.04" ref="10" range="-110 130"/>
          <geom type="capsule" size="0.05" fromto="0 0 0.04 0 0 0.24"/>
          <body pos="0 0 0.24">
            <joint name="j3" axis="0 0 1"/><geom type="capsule" size="0.05" fromto="0 0 0 0 0 0.22"/>
            <body pos="0 0 0.22">
              <joint name="j4" axis="0 -1 0" range="-150 150"/>
              <geom type="capsule" size="0.04" fromto="0 0 0 0 0 0.4"/>
              <body pos="0 0 0.4">
                <joint name="j5" axis="0 0 1"/><inertial pos="0 0 0" mass="1" diaginertia="1e-3 1e-3 1e-3"/>
                <body>
                  <joint name="j6" axis="0 1 0" range="-125 125"/><geom type="sphere" size="0.045"/>
                  <body name="wrist" pos="0 0 0.07">
                    <joint name="j7" axis="0 0 1" range="-360 360"/>
                    <geom type="mesh" mesh="wrist" contype="0" conaffinity="0"/>
                    <geom type="mesh" mesh="wrist" group="3"/>
                    <site name="attachment_site" pos="0 0 0.02" euler="0 0 45"/>
                    <body name="hand"><joint type="slide"/><geom size="0.3"/></body>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator><position joint="j6" forcerange="-40 40"/><motor joint="j7" gear="4" forcerange="-3 3"/></actuator>
</mujoco>
"""  # noqa: E501


@pytest.fixture
def arm_file(tmp_path):
    trimesh.creation.cylinder(40, 40).export(tmp_path / "wrist.stl")

    def write(old="", new=""):
        (path := tmp_path / "my arm.xml").write_text(ARM.replace(old, new))
        return path

    return write


def test_it_does_a_trial_with_its_own_kinematics_and_looks(arm_file):
    path, origin, rng = arm_file(), Origin("insert", 0), np.random.default_rng(3)
    setup = build_setup(origin, load_settings(Imperfections, [f"arm={path}"]))
    (target,), demonstration = setup.task.targets, demonstrate(setup, origin)
    with closing(trial_world(setup, rng, distractors=False)) as world:
        bottleneck = world.physics.pose(target.body.name) @ target.target_T_bottleneck
        move_to(simulated_robot(world, rng), bottleneck, speed_m_s=0.25)
        aligned = ServoCommand(status=ServoStatus.ALIGNED)
        aligner = SimpleNamespace(reset=lambda: None, step=lambda *_: aligned)
        episode = run_episode(world, Imitation(demonstration, [aligner], "poses", 30), rng)
        red, green, blue = world.spectator_image(2).astype(int).transpose(2, 0, 1)
    assert episode.failure is None
    assert ((red > 1.5 * green) & (green > 2 * blue)).mean() > 0.01

    servos, data = load_arm(path).servos, mujoco.MjData(mujoco.MjModel.from_xml_path(str(path)))
    assert [servo.effort for servo in servos] == [150] * 5 + [40, 12]
    data.qpos[:7] = [world.physics.joint(servo.link) for servo in servos]
    mujoco.mj_kinematics(data.model, data)
    flange, tool = data.site("attachment_site"), world.physics.pose("tool")
    assert tool[:3, :3].ravel() == pytest.approx(flange.xmat, abs=1e-6)
    assert tool[:3, 3] - 0.15 * tool[:3, 2] == pytest.approx(flange.xpos, abs=1e-6)


@pytest.mark.parametrize(
    ("old", "new", "flange", "cause"),
    [
        ("</mujoco>", "", None, "XML"),
        ("wrist.stl", "gone.stl", None, "gone.stl"),
        ("attachment_site", "tip", None, "Give sim.flange=NAME .* tip, stand"),
        ("", "", "object", "has 1 joints"),
        ('"j5" axis="0 0 1"', '"j5" type="ball" limited="false"', None, "one hinge, one slide"),
        ("0.05 -0.03 0", "50 -30 0", "wrist", "lengths are metres"),
    ],
)
def test_an_unfit_file_is_refused_by_name(arm_file, old, new, flange, cause):
    with pytest.raises(ShowonceError, match=f"my arm.xml: .*{cause}"):
        Imperfections(arm=arm_file(old, new), flange=flange)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(ShowonceError, match="is not a file"):
        Imperfections(arm=tmp_path / "arm.xml")
