"""Universal Robots' CB3 and e-Series, through `ur_rtde`. Poses are in the controller's `base`."""

import struct
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...core.arrays import Array, Pose
from ...core.errors import ShowonceError
from ...core.geometry import invert, make_pose, rotation_vector
from ..contract import Context
from ..protocols import ArmState, RobotFault
from .ur_link import RATE_HZ, Interface, ask_controller, ask_dashboard

type _Sample = dict[str, Any]

# RTDE's fields, with the library's getters. Each may be newer than the one before it.
_FIELDS = {
    "timestamp": "getTimestamp",
    "actual_TCP_pose": "getActualTCPPose",
    "actual_TCP_force": "getActualTCPForce",
    "runtime_state": "getRuntimeState",
    "robot_mode": "getRobotMode",
    "safety_mode": "getSafetyMode",
    "target_speed_fraction": "getTargetSpeedFraction",
}
_POWERED_AND_RELEASED = 7  # robot_mode
_STOPPED, _PLAYING = 1, 2  # runtime_state
_NORMAL, _REDUCED = 1, 2  # safety_mode
_SAFETY_STOPS = {
    3: "a protective stop",
    4: "recovery mode",
    5: "a safeguard stop",
    6: "an emergency stop",
    7: "an emergency stop",
}
_BRAKING = 10.0  # m/s² and rad/s², as the library's speedStop
_SAME_POSE = 0.002  # metres, or radians
_CATCH_UP_S = 5.0
# How much faster than the controller's clock ours may run: per second, and per sample.
_DRIFT, _SLACK_S = 0.001, 0.002


def _speed_l(twist: Sequence[float], acceleration: float) -> tuple[object, ...]:
    # The time is no time-out: it is how soon the script looks for the next twist.
    return "speedL", twist, acceleration, 1 / RATE_HZ


# Not speedStop, which blocks while the arm brakes, and so starves the watchdog.
_HALT = _speed_l([0.0] * 6, _BRAKING)


class URArm:
    @dataclass
    class Settings:
        host: str

    def __init__(self, settings: Settings, context: Context) -> None:
        self._host, self._context = settings.host.strip(), context
        self._control: Interface | None = None
        self._fault: str | None = None
        self._free = False
        self._fed_s = np.inf  # when the last twist was sent, in a motion
        self._stamps_s = (-np.inf, 0.0)  # of the newest sample: the controller's time, and ours

    def __enter__(self) -> Self:
        try:
            controller = ask_controller(self._host)
            if controller.flange_T_tcp is None or controller.version[0] not in (3, 5):
                raise ShowonceError(
                    f"The UR at {self._host} runs PolyScope "
                    f"{'.'.join(map(str, controller.version))}. The driver needs 3.12 or a later "
                    "3 on a CB3, and 5.5.1 or a later 5 on an e-Series."
                )
            self._flange_T_tcp = controller.flange_T_tcp
            self._has_sensor = controller.version[0] == 5
            self._reader = Interface("receive", self._host, list(_FIELDS))
        except (OSError, UnicodeError, struct.error) as error:  # a mistyped host, or no UR
            raise ShowonceError(
                f"No UR controller answers at {self._host} ({error}). Check arm.settings.host "
                "against the pendant's network page, the cable, and that RTDE is enabled."
            ) from error
        try:
            self.state()
        except RobotFault as fault:
            self._reader.close()
            raise ShowonceError(str(fault)) from fault
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.stop()
            self._release()
        finally:
            self._reader.close()

    def state(self) -> ArmState:
        sample = self._sample()
        base_T_tool, wrench = self._tool_pose(sample), np.array(sample["actual_TCP_force"])
        # An e-Series gives the moment about its flange, and a CB3 about the TCP.
        flange_T_origin = np.eye(4) if self._has_sensor else self._flange_T_tcp
        base_T_origin = base_T_tool @ invert(self._context.tool.flange_T_tool) @ flange_T_origin
        wrench[3:] += np.cross(base_T_origin[:3, 3] - base_T_tool[:3, 3], wrench[:3])
        return ArmState(base_T_tool, self._stamps_s[1], wrench)

    def problems(self) -> list[str]:
        """What stands in the way of arming, each with its fix."""
        sample = self._sample()
        found = [problem] if (problem := _slider_problem(sample)) else []
        if self._control is None and sample["runtime_state"] != _STOPPED:
            # The library would end it without asking.
            found.append("A program is running or paused on the UR. Stop it on the pendant.")
        try:
            if ask_dashboard(self._host, "is in remote control") == "false":
                found.append("The UR is in Local control. Switch the pendant to Remote Control.")
        except OSError as error:
            found.append(f"The UR's dashboard server does not answer ({error}). Enable it.")
        return found

    def take_control(self) -> None:
        sample = self._sample()
        if self._control is not None:
            return
        if problems := self.problems():
            raise ShowonceError(" ".join(problems))
        try:
            self._start_script(self._tool_pose(sample))
        except BaseException as error:
            self._release()
            if not isinstance(error, OSError):
                raise
            fix = f"Check that its real-time interface, port 30003, is enabled ({error})."
            if "already in use" in str(error):
                fix = "Close other RTDE clients, and turn off EtherNet/IP, PROFINET and Modbus."
            raise ShowonceError(f"The UR at {self._host} refuses control. {fix}") from error

    def move(self, twist: Array) -> Array:
        twist = np.array(twist, float)
        if twist.shape != (6,) or not np.isfinite(twist).all():
            raise self._latch(f"A twist must be six finite numbers, not {twist}.")
        if self._free:
            raise self._latch("The arm was told to move during free-drive.")
        # The library has one number for both. The twists that reach us are ramped already.
        limits = self._context.limits
        acceleration = min(max(limits.acceleration_m_s2, limits.turn_acceleration_rad_s2), _BRAKING)
        now_s = self._context.clock.now_s()
        self._command(_speed_l(twist.tolist(), acceleration))
        self._fed_s = now_s
        return twist

    def stop(self) -> None:
        if self._control is None:
            return
        with suppress(OSError):
            ending = [("endTeachMode",)] if self._free else []
            self._free, self._fed_s = False, np.inf
            halted = all(self._control.call(*ending) + self._control.call(_HALT, repeat=True))
            if halted and self._fault is None:
                return
        self._release()  # it may be paused, and would resume at its last speed

    def free_drive(self) -> None:
        self._command(("speedStop", _BRAKING), ("teachMode",))  # speedL holds the arm even at zero
        self._free = True
        self._command(("kickWatchdog",), repeat=True)

    def _start_script(self, base_T_tool: Pose) -> None:
        tool = self._context.tool
        control = self._control = Interface("control", self._host)
        calls: list[tuple[object, ...]] = [
            ("setTcp", [*tool.flange_T_tool[:3, 3], *rotation_vector(tool.flange_T_tool)])
        ]
        if tool.payload_kg is not None:
            calls.append(("setPayload", tool.payload_kg, tool.centre_of_mass_m))
        calls.append(("setWatchdog", 1 / self._context.limits.watchdog_s))
        if not (all(control.call(*calls)) and all(control.call(_HALT, repeat=True))):
            raise OSError("its script ended at once")
        self._flange_T_tcp = tool.flange_T_tool

        def shows_script(sample: _Sample) -> bool:
            unmoved = np.abs(self._tool_pose(sample) - base_T_tool).max() < _SAME_POSE
            return bool(unmoved and sample["runtime_state"] == _PLAYING)

        if not shows_script(self._catch_up(shows_script)):
            raise self._latch(
                "The tool's pose changed while arming. Let go of the arm, leave the pendant's TCP "
                "as it is, and start again."
            )

    def _catch_up(self, has_news: Callable[[_Sample], bool]) -> _Sample:
        """The reader has a connection of its own, which may lag behind the one that controls."""
        deadline_s = time.monotonic() + _CATCH_UP_S
        while not has_news(sample := self._read()) and time.monotonic() < deadline_s:
            time.sleep(1 / RATE_HZ)
        return sample

    def _release(self) -> None:
        control, self._control = self._control, None
        if control is None:
            return
        self._fault = self._fault or self._lost_control()
        # If this fails, the watchdog ends the script. `stopScript` cannot end a paused one.
        with closing(control), suppress(OSError):
            ask_dashboard(self._host, "stop")

    def _command(self, *calls: Sequence[object], repeat: bool = False) -> None:
        sample = self._sample()
        if self._control is None:
            raise RobotFault("The arm is not armed.")
        if problem := _slider_problem(sample):
            raise self._latch(problem)
        try:
            if all(self._control.call(*calls, repeat=repeat)):
                return
            sample = self._catch_up(lambda sample: sample["runtime_state"] != _PLAYING)
        except OSError as error:
            raise self._latch(self._lost_link(error)) from error
        raise self._latch(_stop_reason(sample) or self._lost_control())

    def _sample(self) -> _Sample:
        if self._fault is not None:
            raise RobotFault(self._fault)
        try:
            sample = self._read()
        except OSError as error:
            raise self._latch(self._lost_link(error)) from error
        if reason := _stop_reason(sample):
            # A controller may answer a tripped watchdog with a protective stop.
            starved = self._context.clock.now_s() - self._fed_s >= self._context.limits.watchdog_s
            raise self._latch(f"{self._lost_control()} {reason}" if starved else reason)
        if self._control is not None and sample["runtime_state"] != _PLAYING:
            raise self._latch(self._lost_control())
        return sample

    def _read(self) -> _Sample:
        values = self._reader.call(*((getter,) for getter in _FIELDS.values()))
        sample = dict(zip(_FIELDS, values, strict=True))
        # The getters repeat the last sample for ever, so only the controller's time ages it.
        if (passed_s := sample["timestamp"] - self._stamps_s[0]) > 0:
            latest_s = self._stamps_s[1] + passed_s * (1 + _DRIFT) + _SLACK_S
            self._stamps_s = sample["timestamp"], min(self._context.clock.now_s(), latest_s)
        return sample

    def _tool_pose(self, sample: _Sample) -> Pose:
        base_T_tcp = make_pose(*np.reshape(sample["actual_TCP_pose"], (2, 3)))
        return np.asarray(
            base_T_tcp @ invert(self._flange_T_tcp) @ self._context.tool.flange_T_tool
        )

    def _latch(self, reason: str) -> RobotFault:
        self._fault = self._fault or reason
        self.stop()
        return RobotFault(self._fault)

    def _lost_link(self, error: OSError) -> str:
        return f"The link to the UR at {self._host} is lost ({error}). Check the cable."

    def _lost_control(self) -> str:
        return (
            "The UR no longer runs our script: it was stopped on the pendant, or its watchdog "
            f"had no command for limits.watchdog_s ({self._context.limits.watchdog_s:g} s)."
        )


def _stop_reason(sample: _Sample) -> str | None:
    if (mode := sample["safety_mode"]) not in (_NORMAL, _REDUCED):
        what = _SAFETY_STOPS.get(mode, f"safety mode {mode}")
        return f"The UR is in {what}. Remove the cause, clear it on the pendant, and start again."
    if sample["robot_mode"] != _POWERED_AND_RELEASED:
        return "The UR is off or braked. Power it on and release its brakes, on the pendant."
    return None


def _slider_problem(sample: _Sample) -> str | None:
    if (fraction := sample["target_speed_fraction"]) > 0.995:
        return None
    return (
        f"The UR's speed slider is at {fraction:.0%}, which would shorten every replay. Set it to "
        "100%, and slow the arm with limits.speed_m_s."
    )
