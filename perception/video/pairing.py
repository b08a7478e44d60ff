"""Joins departures to arrivals, by colour, size and the path between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from ...core.boxes import nesting, shares_inside
from .colours import likeness
from .event import Event, ramp
from .paths import Paths, sizes_apart
from .votes import Poll
from .windows import side_of

_MAX_CARRY_FRAMES = 30 * 15
_MIN_MERIT = 0.2
_MERIT_BY_CONFIRMED_ENDS = (0.8, 0.4, _MIN_MERIT)
_MIN_SECOND_HAND_MERIT = 0.5  # for a carry at the same time as a better one
_MIN_DETECTED_SECOND_HAND_MERIT = 0.32
_MIN_STOPOVER_FRAMES = 5
_MAX_GLIMPSE_FRAMES = 7 * 15
_GLIMPSE_LIKENESS, _MIN_GLIMPSE_FIT, _GLIMPSE_MERIT = 0.45, 0.15, 0.3


@dataclass(frozen=True, eq=False)
class Pair:
    departure: Event
    arrival: Event
    merit: float
    unconfirmed_ends: int = 0

    @cached_property
    def rank(self) -> float:
        """Among near equals, a whole object goes before its parts, and a detected one first."""
        ends = (self.departure, self.arrival)
        bonus = np.prod([side_of(end.box) ** 0.15 * (1 + end.score / 2) for end in ends])
        return float(self.merit * bonus * 0.7**self.unconfirmed_ends)

    def share_during(self, other: Pair) -> float:
        """How much of the shorter carry falls within the other."""
        starts, ends = np.array([(p.departure.frame, p.arrival.frame) for p in (self, other)]).T
        return float((ends.min() - starts.max()) / (ends - starts).min())


def _offer(departure: Event, arrival: Event) -> Pair:
    frames = arrival.frame - departure.frame
    growth = abs(np.log(side_of(arrival.box) / side_of(departure.box)))
    merit = (
        np.sqrt(departure.quality * arrival.quality)
        * ramp(growth, 1.1, 0.4)
        * (0 < frames <= _MAX_CARRY_FRAMES)
        * (1 - 0.7 * frames / _MAX_CARRY_FRAMES)
    )
    if merit >= _MIN_MERIT:
        merit *= ramp(likeness(departure.blurred_colours, arrival.blurred_colours), 0.1, 0.8)
    return Pair(departure, arrival, float(merit))


def _has_a_stopover(paths: Paths, whole: Pair, offers: Sequence[Pair]) -> bool:
    """Whether it is really two carries, with the object put down in between."""
    good = [offer for offer in offers if offer.merit > 0.35 * whole.merit]
    stops = [offer.arrival for offer in good if offer.departure is whole.departure]
    starts = [offer.departure for offer in good if offer.arrival is whole.arrival]
    for stop, start in product(stops, starts):
        if stop.shares_a_rest_with(start) and start.frame - stop.frame >= _MIN_STOPOVER_FRAMES:
            passing = (paths.at(whole.departure, stop.frame), paths.at(whole.arrival, start.frame))
            if min(sizes_apart(step, stop) for step in passing) < 1:
                return True
    return False


def _conflicts(offer: Pair, taken: Pair) -> bool:
    # A carry seems longer, and so to overlap another, when an arm hides its object early.
    detected = min(offer.departure.score, offer.arrival.score) > 0.05
    least = _MIN_DETECTED_SECOND_HAND_MERIT if detected else _MIN_SECOND_HAND_MERIT
    return (
        offer.departure.is_a_view_of(taken.departure)
        or offer.arrival.is_a_view_of(taken.arrival)
        or (offer.merit < least and offer.share_during(taken) > 0.4)
    )


def _whole(event: Event, events: Sequence[Event]) -> Event:
    """A part may match better than the whole, where only that part shows at the other end."""
    wholes = [
        other
        for other in events
        if other.quality >= event.quality
        and other.score > 0  # else it may be the object with a hand or a shadow
        and other.is_a_view_of(event)
        and abs(other.frame - event.frame) <= 1
        and shares_inside(event.box, other.box) > 0.9
        and 1.2 < side_of(other.box) / side_of(event.box) < 1.8
    ]
    return max(wholes, key=lambda other: other.quality, default=event)


def _followed(paths: Paths, offer: Pair) -> Pair:
    link = ramp(paths.meeting(offer.departure, offer.arrival)[0], 1.2, 0.4)
    return replace(offer, merit=offer.merit * (0.6 + 0.4 * link))


def _voted_on(poll: Poll, offer: Pair, events: Sequence[Event]) -> Pair:
    """The less the detector confirms, the plainer the change must be: it may be a shadow."""
    ends = _whole(offer.departure, events), _whole(offer.arrival, events)
    kinds = [poll(end.as_rest()).kind for end in ends]
    confirmed = kinds.count("object")
    passes = offer.merit >= _MERIT_BY_CONFIRMED_ENDS[confirmed] and (
        confirmed or "body" not in kinds
    )
    return Pair(*ends, offer.merit if passes else 0.0, unconfirmed_ends=2 - confirmed)


def pair_up(paths: Paths, poll: Poll, events: Sequence[Event]) -> list[Pair]:
    """Takes the best pair, drops the other views of its two ends, and goes on."""
    ends = ([event for event in events if event.departs == wanted] for wanted in (True, False))
    offers = [offer for both in product(*ends) if (offer := _offer(*both)).merit >= _MIN_MERIT]
    # Following and voting are slow, and count against an offer: so each waits until it leads.
    checks: list[Callable[[Pair], Pair]] = [
        lambda o: replace(o, merit=0) if _has_a_stopover(paths, o, offers) else _followed(paths, o),
        lambda o: _voted_on(poll, o, events),
    ]
    queue = [(offer, 0) for offer in offers]
    pairs: list[Pair] = []
    while queue:
        queue.sort(key=lambda entry: entry[0].rank)
        offer, checked = queue.pop()
        if offer.merit < _MIN_MERIT or any(_conflicts(offer, taken) for taken in pairs):
            continue
        if checked == len(checks):
            pairs.append(offer)
        else:
            queue.append((checks[checked](offer), checked + 1))
    return sorted(pairs, key=lambda pair: pair.departure.frame)


def glimpsed_partner(
    paths: Paths, lone: Event, events: Sequence[Event], pairs: Sequence[Pair]
) -> Pair | None:
    """The other end of a plain event, where a hand or a bowl leaves only a part to be seen.

    Neither its size nor the detector can vouch for that part, so the path and the colours must.
    """
    offers = []
    for event in events:
        departure, arrival = (lone, event) if lone.departs else (event, lone)
        if (
            event.departs == lone.departs
            or not 0 < arrival.frame - departure.frame < _MAX_GLIMPSE_FRAMES
        ):
            continue
        alike = likeness(lone.blurred_colours, event.blurred_colours)
        offer = Pair(departure, arrival, _GLIMPSE_MERIT)
        if alike < _GLIMPSE_LIKENESS or side_of(event.box) > 1.3 * side_of(lone.box):
            continue
        if nesting(lone.box, event.box) < 0.8 and not any(
            _conflicts(offer, pair) for pair in pairs
        ):
            apart = sizes_apart(paths.at(lone, event.frame), event)
            offers.append((alike * event.quality**0.5 * ramp(apart, 1.0, 0.4), offer))
    fit, best = max(offers, key=lambda entry: entry[0], default=(0, None))
    return best if fit > _MIN_GLIMPSE_FIT else None
