"""A simulated task's arm, gripper and camera, running in controller time behind a stand-in."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...core.arrays import Array, Pose
from ...robot.lens import Lens
from ...robot.motion import twist_between
from ..layout import Layout
from ..manipulator import JOINTS, MAX_OPENING_M
from ..physics import STEP_S
from ..world import World
from .camera import BenchCamera, MjpegStream
from .clock import Pacer
from .scenes import Scenes

_HAND_LIMITS = (0.12, 0.8)  # m/s and rad/s
_HAND_LAG_S = 0.15
_MAX_LATE_S = 1.0  # of wall time, that a bench which fell behind still catches up


@dataclass
class Pace:
    speed: float = 1.0  # controller seconds in a second of wall time, at most
    patience_s: float = 10.0  # of wall time, for a client that holds the clock
    frame_period_s: float = 0.06
    shrink: int = 1  # divides the sides of the camera's 640x480


@dataclass
class Faults:
    """Set these with `Bench.inject`."""

    force_n: float = 0.0  # pushes the tool up
    protective_stop: bool = False
    frozen_state: bool = False  # `state` stays as it was, with its time
    frozen_image: bool = False  # no frame comes
    cut_link: bool = False  # the stand-in neither hears nor answers, and closes nothing


@dataclass(frozen=True, eq=False)
class BenchState:
    time_s: float
    base_T_tool: Pose
    twist: Array
    wrench: Array  # with the gripper's weight
    joints_rad: Array
    opening_m: float
    opening_m_s: float
    protective_stop: bool


@dataclass(frozen=True, eq=False)
class Event:
    """`kind` is move, stop, grip, fault, reset, or the reason given to `Bench.halt`."""

    time_s: float
    kind: str
    value: object = None


class Bench:
    """Runs in a thread between `with` and its end. Any thread may call it."""

    def __init__(self, scenes: Scenes, pace: Pace | None = None) -> None:
        self.scenes, self.pace = scenes, pace or Pace()
        self.lock = threading.Condition()  # re-entrant; held through each step and its callbacks
        self.faults, self.log = Faults(), list[Event]()
        self.camera = BenchCamera(self.pace.shrink)
        self.world = self._lay_out(scenes.layout(None), scenes.base_T_start)
        self.twist: Array = np.zeros(6)  # as last commanded
        self._callbacks: list[Callable[[], None]] = []
        self._steps, self._closing, self._error = 0, threading.Event(), list[Exception]()
        self._free_drive = False
        self._hand: Pose | None = None
        self._state = self._measure(None)

    def __enter__(self) -> Self:
        self.pacer, self.stream = Pacer(self.pace.patience_s), MjpegStream(self.camera)
        self._thread = threading.Thread(target=self._run, name="bench", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self.pacer.close()
        self._thread.join()
        self.stream.close()
        self.camera.discard(self.world)
        self.camera.close()
        self.check()

    @property
    def lens(self) -> Lens:
        full = self.world.lens
        camera = full.at_size(full.width_px // self.pace.shrink, full.height_px // self.pace.shrink)
        return Lens(camera.K, camera.width_px, camera.height_px)

    def check(self) -> None:
        """Raises the error that has ended the simulation, if one has."""
        if self._error:
            raise self._error[0]

    def now_s(self) -> float:
        return self._steps * STEP_S

    def state(self) -> BenchState:
        return self._state

    def on_step(self, callback: Callable[[], None]) -> None:
        """Calls back after each step, under `lock`: the place for time-outs and publishing."""
        self._callbacks.append(callback)

    def off_step(self, callback: Callable[[], None]) -> None:
        with self.lock:
            self._callbacks.remove(callback)

    def move(self, twist: Array) -> None:
        """The tool keeps this twist, in base axes, until it is told otherwise."""
        with self.lock:
            self.twist = np.array(twist, float)
            self._note("move" if self.twist.any() else "stop", self.twist)

    def halt(self, reason: str) -> None:
        """The controller stops the arm by itself, as on a `watchdog`."""
        with self.lock:
            self.twist = np.zeros(6)
            self._note(reason)

    def grip(self, opening_m: float) -> None:
        with self.lock:
            self.world.physics.grip(float(np.clip(opening_m, 0, MAX_OPENING_M)))
            self._note("grip", opening_m)

    @property
    def free_drive(self) -> bool:
        """While it is on, the arm follows `lead` and ignores `move`."""
        return self._free_drive

    @free_drive.setter
    def free_drive(self, on: bool) -> None:
        with self.lock:
            self._free_drive, self._hand, self.twist = on, None, np.zeros(6)
            self._note("free_drive", on)

    def lead(self, base_T_tool: Pose | None) -> None:
        """A hand draws the tool to a pose, or lets go. It can only do so in free-drive."""
        with self.lock:
            self._hand = base_T_tool

    def inject(self, **faults: float) -> float:
        """Sets fields of `Faults`, and returns the controller's time."""
        with self.lock:
            self.faults = replace(self.faults, **faults)  # type: ignore[arg-type]
            self._note("fault", faults)
            return self.now_s()

    def reset(self, trial: int | None, base_T_targets: Sequence[Pose] | None = None) -> None:
        """Lays the table out for a trial, or for the demonstration, and clears all faults.

        The arm stays where it is. With `base_T_targets`, the table holds only those objects.
        """
        layout = self.scenes.layout(trial) if base_T_targets is None else Layout(base_T_targets)
        with self.lock:
            self.camera.discard(self.world)
            self.world = self._lay_out(layout, self.world.physics.pose("tool"))
            self.faults = Faults()
            self._state = self._measure(None)
            self._note("reset", trial)

    def failure(self) -> str | None:
        """Why the task is not done; None if it is."""
        with self.lock:
            return self.scenes.setup.task.failure(self.world.physics)

    def wait_for(self, condition: Callable[[], object], timeout_s: float = 120.0) -> None:
        """Checks after each step and each command, under `lock`. The time-out is on the wall."""
        with self.lock:
            if not self.lock.wait_for(lambda: self._error or condition(), timeout_s):
                raise TimeoutError(f"Waited {timeout_s:g} s. The last events: {self.log[-5:]}")
        self.check()

    def _note(self, kind: str, value: object = None) -> None:
        self.log.append(Event(self.now_s(), kind, value))
        self.lock.notify_all()

    def _lay_out(self, layout: Layout, base_T_tool: Pose) -> World:
        setup = self.scenes.setup
        return World(setup, layout, setup.lighting, base_T_tool)

    def _run(self) -> None:
        due_s = time.monotonic()
        try:
            while not self._closing.wait(max(0.0, due_s - time.monotonic())):
                self.pacer.wait_for_leave()
                in_step = self.pacer.has_clients
                # In step, lost time is not made up: messages need wall time to cross.
                due_s = max(due_s, time.monotonic() - (0 if in_step else _MAX_LATE_S))
                due_s += STEP_S / self.pace.speed
                self._step()
                if in_step:
                    self.camera.finish()
                self.pacer.announce(self.now_s())
        except Exception as error:
            with self.lock:
                self._error.append(error)
                self.lock.notify_all()
            self.pacer.close()

    def _step(self) -> None:
        with self.lock:
            world, faults = self.world, self.faults
            twist = self._hand_twist() if self._free_drive else self.twist
            world.physics.twist = np.zeros(6) if faults.protective_stop else twist
            world.wait_until(world.now_s() + STEP_S)
            self._steps += 1
            self.pacer.dial_s[0] = self.now_s()
            if not faults.frozen_state:
                self._state = self._measure(self._state)
            steps_per_frame = max(1, round(self.pace.frame_period_s / STEP_S))
            if self._steps % steps_per_frame == 0 and not faults.frozen_image:
                self.camera.expose(world, self.now_s())
            for callback in self._callbacks:
                callback()
            self.lock.notify_all()

    def _hand_twist(self) -> Array:
        if self._hand is None:
            return np.zeros(6)
        twist = twist_between(self.world.physics.pose("tool"), self._hand, _HAND_LAG_S)
        excess = np.linalg.norm(twist.reshape(2, 3), axis=1) / _HAND_LIMITS
        return np.asarray(twist / max(1.0, excess.max()))

    def _measure(self, last: BenchState | None) -> BenchState:
        physics, now_s = self.world.physics, self.now_s()
        pose, opening_m = physics.pose("tool"), physics.opening_m
        twist, opening_m_s = np.zeros(6), 0.0
        if last is not None:
            twist = twist_between(last.base_T_tool, pose, now_s - last.time_s)
            opening_m_s = (opening_m - last.opening_m) / (now_s - last.time_s)
        return BenchState(
            now_s,
            pose,
            twist,
            physics.wrench + np.array([0, 0, self.faults.force_n, 0, 0, 0]),
            np.array([physics.joint(name) for name in JOINTS]),
            opening_m,
            opening_m_s,
            physics.stopped or self.faults.protective_stop,
        )
