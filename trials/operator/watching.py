"""A policy's run as the operator has it: shown live, filmed, and stopped by any key."""

from dataclasses import replace

from ...core.arrays import Image
from ...policies.policy import Action, Outcome, Policy
from ...robot.robot import Observation
from ..footage import FRAMES_PER_S, panel
from ..loop import Tick, run_policy
from .station import ANY_KEY_STOPS, Station, sight_of

PANEL_PX = 480


class Watched:
    """Wraps a policy for one run. It only keeps the frames: encoding is for afterwards."""

    needs_sight = True  # for the operator, and the video

    def __init__(self, policy: Policy, station: Station) -> None:
        self._policy, self._station = policy, station
        self.frames: list[Image] = []
        self.duration_s = 0.0
        self._began_s: float | None = None
        self._has_looked = False

    def reset(self) -> None:
        self._policy.reset()

    def step(self, observation: Observation) -> Action:
        self._station.notice(observation)
        self._has_looked = self._policy.needs_sight
        if not self._station.console.keys():
            action = self._policy.step(self.as_seen(observation))
            if action.outcome or not self._station.console.keys():  # a step may take a while
                return action
        return Action(outcome=Outcome.ABORTED, reason="the operator stopped the arm")

    def as_seen(self, observation: Observation) -> Observation:
        """The last step's observation, with a frame only if the policy asked for one."""
        return observation if self._has_looked else replace(observation, sight=None)

    def witness(self, tick: Tick) -> None:
        observation, action = tick.observation, tick.action
        if self._began_s is None:
            self._began_s = observation.time_s
        self.duration_s = round(observation.time_s - self._began_s, 3)
        caption = f"{self.duration_s:.1f} s  {action.outcome or action.phase}"
        self._station.console.status(caption)
        if self.duration_s * FRAMES_PER_S > len(self.frames) - 0.01 or action.outcome:
            caption += ", simulated" if self._station.rig.simulated else ""
            image = sight_of(observation).image
            self.frames.append(panel(image, action.mask, caption, PANEL_PX))

    def run(self) -> Action:
        self._station.console.say(ANY_KEY_STOPS)
        try:
            return run_policy(self._station.robot, self, [self.witness])
        finally:
            self._station.console.status("")
