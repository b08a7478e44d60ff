"""The servo in closed loop on rendered scenes, with the renderer's masks as its finder."""

from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from showonce.benchmarks.free_flight import Conditions, Flight, TrueFinder, painted
from showonce.core.geometry import make_pose
from showonce.core.objects.procedural import random_object
from showonce.core.objects.shapes import circle, moved, prism, rectangle, standing_model
from showonce.core.scene import Material, Model
from showonce.policies.servo.command import ServoStatus
from showonce.policies.servo.control import MAX_SPEED_M_S, MAX_TURN_RAD_S
from showonce.policies.servo.servo import Servo
from showonce.sim.mask_noise import MaskNoise
from showonce.trials.true_masks import Found

RED = Material((0.8, 0.2, 0.15))
BRICK = standing_model("brick", prism(rectangle(0.1, 0.05), 0.03, RED))
PUCK = standing_model("puck", prism(circle(0.04, 90), 0.03, RED))
HANDLE = moved(prism(rectangle(0.035, 0.012), 0.06, RED), (0.055, 0, 0))
MUG = Model("mug", (*prism(circle(0.04, 90), 0.08, RED), *HANDLE))


class EveryObject(TrueFinder):
    """A finder that cannot tell objects apart."""

    def candidates(self, image):
        return [Found(mask) for mask in self.flight.true_masks() if mask.any()]


class InStages(TrueFinder):
    """Proposes every object, and knows the right one only when asked to score it."""

    candidates = None

    def proposals(self, image):
        self.masks = self.flight.true_masks()
        return [mask for mask in self.masks[::-1] if mask.any()]

    def scored(self, image, masks):
        return [Found(mask, float(mask is self.masks[0])) for mask in masks]


class Recorder:
    def __init__(self, servo):
        self.servo, self.commands = servo, []

    def step(self, *arguments):
        self.commands.append(self.servo.step(*arguments))
        return self.commands[-1]


@pytest.fixture
def scene():
    flights = []

    def make(model, seed=0, others=None, plain=False, **conditions):
        rng = np.random.default_rng(seed)
        model = random_object(rng, model) if isinstance(model, str) else model
        conditions = Conditions(
            **{"width_px": 400, "height_px": 300, "distractors": 1} | conditions
        )
        flights.append(Flight(painted(model, rng) if plain else model, rng, conditions, others))
        return flights[-1]

    yield make
    for flight in flights:
        flight.close()


def servo_for(flight, finder=TrueFinder, **options):
    return Servo(flight.reference, flight.K, finder=finder(flight), **options)


def start_with(flight, world_T_object):
    _, *rest = flight.start.world_T_models
    flight.start = replace(flight.start, world_T_models=(world_T_object, *rest))


def needing_turn(flight, turn_deg):
    """The object's pose for which the camera has to turn by this much."""
    heading_rad = np.arctan2(*flight.object_T_goal[1::-1, 0])
    return make_pose((0.03, -0.02, 0), (0, 0, np.radians(turn_deg) - heading_rad))


def assert_aligned(outcome, error_mm=1.0, error_deg=0.3):
    assert outcome.status == "aligned", outcome.reason
    assert outcome.error_mm < error_mm
    assert outcome.error_deg < error_deg
    assert outcome.lowest_mm > -10


@pytest.mark.parametrize("kind", ["box", "tool", "toy", "cutout"])
@pytest.mark.parametrize(("plain", "tilt_deg"), [(False, 30), (True, 0)])
def test_aligns_textured_and_plain_objects_under_changed_light(scene, kind, plain, tilt_deg):
    flight = scene(kind, seed=len(kind), plain=plain, tilt_deg=tilt_deg)
    assert_aligned(flight.fly(servo_for(flight)))


@pytest.mark.parametrize("turn_deg", [180, -110])
def test_print_decides_the_turn_of_a_box(scene, turn_deg):
    flight = scene("box", others=[])
    start_with(flight, needing_turn(flight, turn_deg))
    outcome = flight.fly(servo_for(flight))
    assert_aligned(outcome, 0.4, 0.1)
    assert abs(outcome.turned_deg) == pytest.approx(abs(turn_deg), abs=1)


@pytest.mark.parametrize(("model", "least_turn_deg"), [(BRICK, -40), (PUCK, 0)])
def test_a_symmetric_object_gets_the_smallest_turn(scene, model, least_turn_deg):
    flight = scene(model, others=[])
    start_with(flight, needing_turn(flight, 140))
    outcome = flight.fly(servo_for(flight))
    assert_aligned(outcome)
    assert outcome.turned_deg == pytest.approx(least_turn_deg, abs=10)
    assert ("any turn" in outcome.reason) == (model is PUCK)


@pytest.mark.parametrize("seed", range(3))
def test_noisy_masks_do_not_shift_the_result(scene, seed):
    flight = scene("toy", seed)
    noise = MaskNoise(f"extra{seed + 1}", flight.reference_mask, np.random.default_rng(seed))
    finder = TrueFinder(flight)
    finder.reference_mask = noise.reference_mask
    finder.candidates = lambda _: [Found(noise(flight.true_masks()[0]))]
    assert_aligned(flight.fly(Servo(flight.reference, flight.K, finder=finder)))


@pytest.mark.parametrize("finder", [TrueFinder, InStages])
def test_follows_an_object_that_is_nudged(scene, finder):
    flight = scene("box", distractors=3, nudge_mm=50)
    assert_aligned(flight.fly(servo_for(flight, finder)))


@pytest.mark.parametrize("kind", ["box", "tool"])
def test_fetches_an_object_that_is_half_out_of_view(scene, kind):
    flight = scene(kind, others=[])
    start_with(flight, make_pose((0.275, 0.05, 0), (0, 0, 0.3)))
    flight.view = flight.start
    assert flight.true_masks()[0][:, -1].any()
    assert_aligned(flight.fly(servo_for(flight)))


@pytest.mark.parametrize("factor", [0.4, 2.5])
def test_a_wrong_distance_is_corrected_on_the_way(scene, factor):
    flight = scene("box", 1)
    assert_aligned(flight.fly(servo_for(flight, distance=factor * flight.distance_m)))


@pytest.mark.parametrize(("rate_hz", "latency_frames"), [(30, 3), (10, 2), (10, 0)])
def test_needs_no_timestamps_and_bears_latency(scene, rate_hz, latency_frames):
    flight = scene("box", 2, rate_hz=rate_hz, latency_frames=latency_frames)
    assert_aligned(flight.fly(servo_for(flight), timestamps=False))


def test_bears_an_error_in_the_hand_eye_calibration(scene):
    flight = scene("cutout", 5, tilt_deg=20)
    servo, error = servo_for(flight), make_pose((0.004, -0.003, 0.002), (0.02, -0.015, 0.01))
    miscalibrated = SimpleNamespace(step=lambda image, pose, _: servo.step(image, pose @ error))
    assert_aligned(flight.fly(miscalibrated))


def test_the_handle_of_a_plain_mug_decides_the_turn_under_a_tilted_camera(scene):
    flight = scene(MUG, 4, others=[], tilt_deg=30)
    start_with(flight, needing_turn(flight, 130))
    outcome = flight.fly(servo_for(flight))
    assert_aligned(outcome, 1.5, 0.7)
    assert outcome.turned_deg % 360 == pytest.approx(130, abs=1)  # it is scored as nearly round


def test_a_handle_that_the_references_mask_missed_still_decides_the_turn(scene):
    flight = scene(MUG, 4, others=[])
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (81, 81))
    body = cv2.morphologyEx(flight.reference_mask.astype(np.uint8), cv2.MORPH_OPEN, disc) > 0
    assert cv2.erode((flight.reference_mask & ~body).astype(np.uint8), np.ones((5, 5))).any()
    flight.reference_mask = body
    start_with(flight, needing_turn(flight, 130))
    outcome = flight.fly(servo_for(flight))
    assert_aligned(outcome, 1.5, 0.7)
    assert outcome.turned_deg % 360 == pytest.approx(130, abs=1)  # it is scored as nearly round


def test_fits_to_fragments_do_not_draw_the_camera_below_the_goal(scene):
    """Once the camera is close, another thing takes the object's place, and masks shrink."""

    class Crumbling(TrueFinder):
        def candidates(self, image):
            whole, other = self.flight.true_masks()
            rows, columns = np.indices(other.shape)
            y, x = np.argwhere(whole | other).mean(axis=0)
            return [Found(whole | other & (np.hypot(columns - x, rows - y) < 25))]

    flight = scene("box", others=[random_object(np.random.default_rng(1), "toy")], timeout_s=8)
    places = (make_pose(), make_pose((3, 0, 0)))
    flight.start = replace(flight.start, world_T_models=(*places, np.eye(4)))
    servo = servo_for(flight, Crumbling)

    def step(image, pose, time_s):
        if time_s > 1.5:
            flight.view = replace(flight.view, world_T_models=(*places[::-1], np.eye(4)))
            image = flight._image()
        return servo.step(image, pose, time_s)

    outcome = flight.fly(SimpleNamespace(step=step))
    assert outcome.status != "aligned"
    assert outcome.lowest_mm > -20


@pytest.mark.parametrize("size_px", [(160, 120), (720, 1280)])
def test_takes_any_image_size(scene, size_px):
    flight = scene("box", 3, others=[], width_px=size_px[0], height_px=size_px[1])
    assert_aligned(flight.fly(servo_for(flight)), 1.5, 0.5)


def test_tells_the_object_from_a_neighbour_that_shares_its_mask(scene):
    class Merging(TrueFinder):
        def candidates(self, image):
            return [Found(np.any(self.flight.true_masks(), axis=0), 0.4)]

    plate = standing_model("plate", prism(circle(0.11), 0.01, Material((0.2, 0.3, 0.7))))
    printed = random_object(np.random.default_rng(0), "box").parts[0].material
    flight = scene(Model("tin", tuple(prism(circle(0.04), 0.02, printed))), others=[plate])
    poses = (make_pose((-0.05, 0, 0)), make_pose((0.097, 0, 0)), np.eye(4))
    flight.start = replace(flight.start, world_T_models=poses)
    assert_aligned(flight.fly(servo_for(flight, Merging)))


def test_twists_are_bounded_level_and_end_at_zero_until_reset(scene):
    flight = scene("box", 4, tilt_deg=30)
    recorder = Recorder(servo := servo_for(flight))
    first = flight.fly(recorder)
    twists = np.array([command.twist for command in recorder.commands])
    assert np.linalg.norm(twists[:, :3], axis=1).max() <= MAX_SPEED_M_S + 1e-9
    assert np.linalg.norm(twists[:, 3:], axis=1).max() <= MAX_TURN_RAD_S + 1e-9
    assert np.allclose(np.cross(twists[:, 3:], flight.object_T_goal[2, :3]), 0)
    truth, mask = flight.true_masks()[0], recorder.commands[-1].mask
    assert (mask & truth).sum() > 0.95 * (mask | truth).sum()

    again = servo.step(flight.reference, flight.start.world_T_camera)
    assert again.status == ServoStatus.ALIGNED
    assert not again.twist.any()
    servo.reset()
    second = flight.fly(servo)
    assert_aligned(second)
    assert second.turned_deg == pytest.approx(first.turned_deg, abs=0.5)


def test_an_absent_object_is_not_found_and_the_camera_stays_up(scene):
    flight = scene("box")
    start_with(flight, make_pose((3, 0, 0)))
    outcome = flight.fly(servo_for(flight))
    assert outcome.status == "not_found"
    start_m = flight.start.world_T_camera[2, 3] - flight.object_T_goal[2, 3]
    assert outcome.lowest_mm == pytest.approx(1000 * start_m)


@pytest.mark.parametrize(("shown", "present"), [("box", "box"), ("cutout", "toy")])
def test_never_aligns_to_another_object_that_the_finder_vouches_for(scene, shown, present):
    flight = scene(shown, others=[random_object(np.random.default_rng(9), present)], timeout_s=40)
    poses = (make_pose((3, 0, 0)), np.eye(4), np.eye(4))
    flight.start = replace(flight.start, world_T_models=poses)
    outcome = flight.fly(servo_for(flight, EveryObject))
    assert outcome.status in ("not_found", "ambiguous")
    assert "edges match" in outcome.reason


def test_picks_by_appearance_and_refuses_to_pick_between_twins():
    rng = np.random.default_rng(0)
    box, other = random_object(rng, "box"), random_object(rng, "box")
    poses = (make_pose((0.1, 0, 0), (0, 0, 1)), make_pose((-0.1, 0, 0), (0, 0, 2)), np.eye(4))
    for neighbour, status in ((other, "aligned"), (box, "ambiguous")):
        with closing(Flight(box, rng, Conditions(), [neighbour])) as flight:
            flight.start = replace(flight.start, world_T_models=poses)
            outcome = flight.fly(servo_for(flight, EveryObject))
        assert outcome.status == status
        assert outcome.is_within == (status == "aligned")
