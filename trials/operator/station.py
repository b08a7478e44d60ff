"""A robot with a person at its keyboard: the steps that teaching and trials share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import cast

from ...core.arrays import Image, Pose
from ...core.errors import ShowonceError
from ...robot.moves import move_to
from ...robot.protocols import RobotFault
from ...robot.rig import RigFile
from ...robot.robot import PERIOD_S, Observation, Sight
from ...robot.session import RigRobot, open_robot
from ..recording import is_still
from . import jog
from .console import Console
from .preview import Preview
from .settings import PreviewSettings
from .ways import turn_rad, way_over

ANY_KEY_STOPS = "The arm is moving. Any key stops it."
_OPEN_SHARE = 0.96  # of the widest opening
_STILL_S, _MAX_SETTLING_S = 0.4, 6.0


def sight_of(observation: Observation) -> Sight:
    """A station always looks."""
    return cast(Sight, observation.sight)


class Station:
    """While a prompt waits, the robot is watched and the preview stays live."""

    def __init__(self, robot: RigRobot, console: Console, preview: Preview) -> None:
        self.robot, self.rig, self.console, self.preview = robot, robot.rig, console, preview
        self.gripper_keys = {"o": "open the gripper", "c": "close it"} if self.rig.gripper else {}
        self._draw: Callable[[Sight], Image] = lambda sight: sight.image
        self._wound: tuple[Pose, float] | None = None  # the last pose, and the turn up to it
        self._jog = jog.Jog()
        console.idle = self.idle

    def look(self) -> Observation:
        observation = self.robot.observe(with_sight=True)
        self.notice(observation)
        return observation

    def notice(self, observation: Observation) -> None:
        """Shows its picture, and follows the wrist's turn."""
        self.preview.show(self._draw(sight_of(observation)))
        if self._wound is not None:
            pose = observation.base_T_tool
            self._wound = pose, self._wound[1] + turn_rad(self._wound[0], pose)

    def idle(self) -> None:
        self.look()
        self.robot.wait()

    @contextmanager
    def showing(self, shown: Callable[[Sight], Image] | Image | None) -> Iterator[None]:
        """The preview shows a still, or what is made of each sight. None changes nothing."""
        before = self._draw
        if shown is not None:
            self._draw = shown if callable(shown) else lambda _: shown
        try:
            yield
        finally:
            self._draw = before

    @contextmanager
    def despite_faults(self) -> Iterator[None]:
        """For questions about what has happened. A fault stays latched, and is raised later."""

        def idle() -> None:
            if self.robot.fault is None:
                with suppress(RobotFault):
                    self.idle()

        self.console.idle = idle
        try:
            yield
        finally:
            self.console.idle = self.idle

    def arm(self) -> bool:
        """Takes control if the operator agrees."""
        question = (
            f"Arm the {'simulated ' * self.rig.simulated}robot? It can then move. Clear its "
            "workspace, see that the tool touches nothing, and hold the emergency stop."
        )
        if self.robot.dry_run:
            question = "Begin the dry run? Nothing will be sent to the robot, or recorded."
        if agreed := self.console.confirm(question):
            self.robot.arm()
        return agreed

    def opening_m(self, keys: Sequence[str]) -> float | None:
        """What the last of the gripper's keys asks for, if there is one."""
        pressed = [key.lower() for key in keys if key.lower() in self.gripper_keys]
        if not pressed or self.rig.gripper_shape is None:
            return None
        return 0.0 if pressed[-1] == "c" else self.rig.gripper_shape.max_opening_m

    def is_closed(self, observation: Observation) -> bool | None:
        """Whether the gripper is not wide open. None without one."""
        shape = self.rig.gripper_shape
        return None if shape is None else observation.opening_m < _OPEN_SHARE * shape.max_opening_m

    def grip(self, key: str) -> None:
        if (opening_m := self.opening_m([key])) is not None:
            self.robot.grip(opening_m)
        self.settle()

    def settle(self, record: Callable[[Observation, None], None] = lambda *_: None) -> Observation:
        """Waits until the tool and the fingers stand still."""
        rest = now = self.look()
        for _ in range(round(_MAX_SETTLING_S / PERIOD_S)):
            self.robot.wait()
            record(now := self.look(), None)
            if not is_still(rest, now):
                rest = now
            elif now.time_s - rest.time_s > _STILL_S - PERIOD_S / 2:
                break
        return now

    def steer(
        self,
        purpose: str,
        by_hand: bool,
        record: Callable[[Observation, float | None], None] = lambda *_: None,
    ) -> None:
        """The operator moves the arm, in free-drive or by keys, until Enter."""
        robot, console = self.robot, self.console
        how = "The arm is in free-drive: guide it by hand." if by_hand else jog.HELP
        how += "\nGripper: o opens, c closes" if self.gripper_keys else ""
        console.prompt(f"{how}\n{purpose}, then press Enter.")
        with robot.free_drive() if by_hand else nullcontext():
            while "enter" not in (keys := console.keys()):
                observation, opening_m = self.look(), self.opening_m(keys)
                record(observation, opening_m)
                if not by_hand:
                    robot.send(self._jog.twist(keys), opening_m)
                elif opening_m is not None:
                    robot.grip(opening_m)
                console.status(self._whereabouts(observation, by_hand))
                robot.wait()
        robot.stop()
        console.status("")

    def move(self, corners: Sequence[Pose]) -> bool:
        """Goes through the poses, once the caller has had it confirmed. False if it is stopped."""

        def each_tick() -> None:
            self.look()
            if self.console.keys():
                raise ShowonceError("Stopped.")

        self.console.say(ANY_KEY_STOPS)
        try:
            for corner in corners:
                move_to(self.robot, corner, each_tick=each_tick)
        except ShowonceError as error:
            self.console.say(str(error))
            return False
        return True

    def way_to_start(self, base_T_start: Pose) -> list[Pose]:
        here = self.look().base_T_tool
        return way_over(here, base_T_start, 0.0 if self._wound is None else self._wound[1])

    def mark_start(self) -> None:
        """The wrist's turn counts from here."""
        self._wound = self.look().base_T_tool, 0.0

    def _whereabouts(self, observation: Observation, by_hand: bool) -> str:
        text = "x {:.3f}  y {:.3f}  z {:.3f} m".format(*observation.base_T_tool[:3, 3])
        text += f"   fingers {1000 * observation.opening_m:.0f} mm" if self.gripper_keys else ""
        return text + ("" if by_hand else f"   {1000 * self._jog.speed_m_s:.0f} mm/s")


@contextmanager
def open_station(
    rig: RigFile, camera: str, preview: PreviewSettings, log: Path | None, dry_run: bool = False
) -> Iterator[Station]:
    """Connects, read-only. The commands are added to the file `log`."""
    with Console() as console:
        console.keys()  # so that a missing keyboard is found before the robot is touched
        with (
            Preview(console, preview) as shown,
            open_robot(rig, camera, dry_run=dry_run, log=log, show=console.say) as robot,
        ):
            try:
                yield Station(robot, console, shown)
            except RobotFault as fault:
                raise ShowonceError(
                    f"The robot has stopped, and nothing restarts it. {fault} Mend the cause, "
                    "check with `showonce doctor`, and give the command again."
                ) from fault
