"""The rows of `make bench` for the public Python interface."""

import time
from contextlib import closing
from statistics import mean

import numpy as np
from bench_inputs import CLIP_S, Inputs
from bench_timing import Case, Timing, call_time

import showonce
from showonce.core.images import read_image

PHOTO_WIDTHS_PX = (640, 4032)


def _wrist(inputs: Inputs, width_px: int) -> tuple[np.ndarray, np.ndarray]:
    folder = inputs.wrist_photos(width_px)
    return read_image(folder / "reference.jpg"), read_image(folder / "image.jpg")


def _bins(inputs: Inputs, width_px: int) -> tuple[list[np.ndarray], np.ndarray]:
    folder = inputs.bin_photos(width_px)
    keyframes = [read_image(path) for path in sorted((folder / "demo").iterdir())]
    return keyframes, read_image(folder / "image.jpg")


def _new_segmenter(inputs: Inputs, width_px: int) -> Timing:
    reference, _ = _wrist(inputs, width_px)
    return call_time(lambda: showonce.Segmenter(reference), repeats=1)


def _find(inputs: Inputs, width_px: int) -> Timing:
    reference, image = _wrist(inputs, width_px)
    find = showonce.Segmenter(reference)
    return call_time(lambda: find(image))


def _servo_step(inputs: Inputs, width_px: int) -> Timing:
    """The mean over a whole alignment, with the search."""
    from showonce.policies.imitation import Imitation
    from showonce.sim.settings import Imperfections
    from showonce.sim.setup import Origin, build_setup
    from showonce.trials.scripted import demonstrate
    from showonce.trials.simulated import run_episode, trial_world

    times_s = []

    class TimedServo(showonce.Servo):
        def step(self, *arguments):
            start_s = time.perf_counter()
            command = super().step(*arguments)
            times_s.append(time.perf_counter() - start_s)
            return command

    origin = Origin("grasp", inputs.seed)
    setup = build_setup(origin, Imperfections(wrist_width_px=width_px))
    shown, rng = demonstrate(setup, origin), origin.trial_rng(inputs.seed, 0)
    policy = Imitation(shown, [TimedServo(shown.stages[0].image, shown.K)], "poses", 30)
    with closing(trial_world(setup, rng, distractors=True)) as world:
        run_episode(world, policy, rng)
    return Timing(mean(times_s))


def _new_placer(inputs: Inputs, width_px: int) -> Timing:
    keyframes, _ = _bins(inputs, width_px)
    return call_time(lambda: showonce.Placer(keyframes), repeats=9)


def _place(inputs: Inputs, width_px: int) -> Timing:
    keyframes, image = _bins(inputs, width_px)
    place = showonce.Placer(keyframes)
    return call_time(lambda: place(image), repeats=9)


def _plan(inputs: Inputs, length_s: int) -> Timing:
    clips = iter([inputs.clip(1), inputs.clip(length_s // CLIP_S)])  # the first loads the weights
    return call_time(lambda: showonce.plan_video(next(clips)), repeats=1)


CASES = [
    Case("Segmenter(reference)", "{} px", PHOTO_WIDTHS_PX, _new_segmenter),
    Case("find(image)", "{} px", PHOTO_WIDTHS_PX, _find),
    Case("Servo.step", "{} px", (320, 1280), _servo_step),
    Case("Placer(keyframes)", "{} px", PHOTO_WIDTHS_PX, _new_placer),
    Case("place(image)", "{} px", PHOTO_WIDTHS_PX, _place),
    Case("plan_video(path)", "{} s", (CLIP_S, 10 * CLIP_S), _plan),
]
