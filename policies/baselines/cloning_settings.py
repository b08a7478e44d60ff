"""Settings of behavioural cloning, and of residual reinforcement learning on top of it."""

from dataclasses import dataclass

from ...configs.loader import check_range


@dataclass
class BcSettings:
    steps: int = 4000  # of training
    batch_size: int = 32
    learning_rate: float = 0.003
    width_px: int = 64  # to which frames are shrunk
    clock: bool = True  # the network is also told the time; false: only the image, as in the paper
    shift: float = 0.08  # largest made-up camera offset in training, as a share of its height
    turn_deg: float = 6.0  # largest made-up turn about the vertical
    relight: bool = True  # made-up light and shadows in training
    overtime_s: float = 0.5  # a run lasts this much longer than the demonstration

    def __post_init__(self) -> None:
        check_range("bc.steps", self.steps, 1, 10**7)
        check_range("bc.batch_size", self.batch_size, 1, 4096)
        check_range("bc.learning_rate", self.learning_rate, 1e-7, 0.1)
        check_range("bc.width_px", self.width_px, 16, 320)
        check_range("bc.shift", self.shift, 0, 0.5)
        check_range("bc.turn_deg", self.turn_deg, 0, 90)
        check_range("bc.overtime_s", self.overtime_s, 0, 600)


@dataclass
class RrlSettings:
    minutes: float = 40.0  # of the robot's time and of TD3's training together
    episodes: int | None = None  # stop after this many, even if time is left
    speed_m_s: float = 0.02  # the residual's bound along each of the tool's axes
    turn_rad_s: float = 0.1  # and about its z
    noise: float = 0.5  # of exploration, as a share of those bounds
    updates_per_tick: float = 2.0  # TD3's gradient steps for each sample collected
    batch_size: int = 128
    learning_rate: float = 0.001  # of the critic
    discount: float = 0.9  # per tick

    def __post_init__(self) -> None:
        check_range("rrl.minutes", self.minutes, 0.01, 24 * 60)
        check_range("rrl.episodes", self.episodes, 1, 10**6)
        check_range("rrl.speed_m_s", self.speed_m_s, 0, 0.1)
        check_range("rrl.turn_rad_s", self.turn_rad_s, 0, 1)
        check_range("rrl.noise", self.noise, 0, 1)
        check_range("rrl.updates_per_tick", self.updates_per_tick, 0.01, 100)
        check_range("rrl.batch_size", self.batch_size, 1, 4096)
        check_range("rrl.learning_rate", self.learning_rate, 1e-7, 0.1)
        check_range("rrl.discount", self.discount, 0, 0.999)
