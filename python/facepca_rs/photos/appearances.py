"""Gives each track of a video one name."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .._base import progress
from .._base.parallel import map_in_order
from .._base.stack import Stack
from .._base.types import Array
from ..pictures.alignment import Alignment
from ..pictures.video import Frame
from ..recognition.matcher import Matcher
from ..scoring.base import TOO_POOR, Templates
from .finder import Detector, crops_of, largest_first
from .tracks import Track, Tracker, glance_at


class Appearance(NamedTuple):
    """One face, followed through a video."""

    #: From 0, in the order in which the faces first came.
    track: int
    #: The person, or None for a stranger.
    label: Any
    #: The nearest person and the distance to them, also for a stranger.
    nearest: Any
    distance: float
    #: The seconds of its first and its last frame.
    start: float
    end: float
    #: From 1, and the same for all the tracks of one stranger. None for a person, or a face too poor to judge.
    stranger: int | None = None


class Sighting(NamedTuple):
    """A face in one frame, and who its track seems to be so far."""

    track: int
    box: tuple[float, float, float, float]
    label: Any
    nearest: Any
    distance: float


class _Claim(NamedTuple):
    #: The views that it was judged by.
    views: list[Any]
    nearest: Any
    distance: float
    is_accepted: bool


@dataclass
class _Standing:
    claim: _Claim
    #: The tracks that it has shared a frame with, and the people and the strangers that those turned out to be.
    rivals: set[int] = field(default_factory=set)
    people_taken: set[Any] = field(default_factory=set)
    strangers_taken: set[int] = field(default_factory=set)


class Step(NamedTuple):
    """``frame`` is None after the last one, when the tracks that are still open end."""

    frame: Frame | None
    sightings: list[Sighting]
    ended: list[tuple[Appearance, Track]]


class Watcher:
    def __init__(self, matcher: Matcher, threshold: float | None = None) -> None:
        self._matcher, self._threshold = matcher, threshold
        # Features that need a confirmation cannot tell two strangers apart by themselves.
        self._follower = matcher.confirmation or matcher
        self._tracker = Tracker(self._follower)
        self._standings: dict[int, _Standing] = {}
        self._strangers: list[Templates] = []

    def watch(self, frames: Iterable[Frame], detector: Detector, alignment: Alignment, threads: int) -> Iterator[Step]:
        """An error of the frames is raised only after everyone who was seen before it."""
        errors: list[Exception] = []

        def readable() -> Iterator[Frame]:
            try:
                yield from frames
            except (ValueError, OSError) as error:
                errors.append(error)

        def look(frame: Frame) -> tuple[Frame, Array, Array, list[Array]]:
            faces = largest_first(detector(frame.picture))
            crops = crops_of(frame.picture, faces, alignment)
            return frame, faces.boxes, crops, list(map(glance_at, crops))

        for frame, boxes, crops, glances in map_in_order(look, readable(), threads):
            progress.report("Following faces", frame.share)
            ended = self._end(frame.time)
            yield Step(frame, self._sightings(self._tracker.step(frame.time, boxes, crops, glances), boxes), ended)
        yield Step(None, [], self._end(math.inf))
        if errors:
            raise errors[0]

    def _sightings(self, tracks: list[Track], boxes: Array) -> list[Sighting]:
        numbers = {track.number for track in tracks}
        for track in tracks:
            standing = self._standings[track.number] = self._standings.get(track.number) or _Standing(
                self._claim(track)
            )
            standing.rivals |= numbers - {track.number}
            if standing.claim.views is not track.views:
                standing.claim = self._claim(track)
        return [
            Sighting(track.number, tuple(box.tolist()), *self._verdict(track.number))
            for track, box in zip(tracks, boxes, strict=True)
        ]

    def _claim(self, track: Track) -> _Claim:
        """One decision from the better views, so that the false-accept rate is a rate of tracks."""
        matcher, labels = self._matcher, self._matcher.gallery.labels
        least = min(view.flaw for view in track.views)
        views = [view for view in track.views if view.flaw <= least + TOO_POOR / 2]
        crops = Stack([view.crop for view in views], matcher.shape)
        templates = matcher.scorer.pooled(
            Templates.joined([view.template for view in views]) if self._follower is matcher else matcher.encode(crops)
        )
        candidates = np.unique(labels[matcher.nearest(templates)[1]])
        table = matcher.scorer.table(templates)
        distances = [float(np.median(table[:, labels == person].min(axis=1))) for person in candidates]
        nearest, distance = candidates[np.argmin(distances)], min(distances)
        accepted = matcher.accepts(crops, np.full(len(views), distance), np.full(len(views), nearest), self._threshold)
        return _Claim(track.views, nearest.item(), distance, bool(accepted.mean() > 0.5))

    def _verdict(self, track: int) -> tuple[Any, Any, float]:
        """Two faces in one frame are never one person: the name goes to the nearer, unless it has been given."""
        standing = self._standings[track]
        claim = standing.claim
        rivals = ((self._standings[number].claim, number) for number in standing.rivals)
        is_beaten = claim.nearest in standing.people_taken or any(
            rival.is_accepted and rival.nearest == claim.nearest and (rival.distance, number) < (claim.distance, track)
            for rival, number in rivals
        )
        return claim.nearest if claim.is_accepted and not is_beaten else None, claim.nearest, claim.distance

    def _end(self, time: float) -> list[tuple[Appearance, Track]]:
        ended = []
        for track in self._tracker.close(time):
            label, nearest, distance = self._verdict(track.number)
            standing = self._standings.pop(track.number)
            stranger = self._stranger(track, standing.strangers_taken) if label is None else None
            for rival in (self._standings[number] for number in standing.rivals):
                rival.rivals.remove(track.number)
                rival.people_taken |= set() if label is None else {label}
                rival.strangers_taken |= set() if stranger is None else {stranger}
            ended.append((Appearance(track.number, label, nearest, distance, track.start, track.end, stranger), track))
        return ended

    def _stranger(self, track: Track, taken: set[int]) -> int | None:
        best = min(track.views, key=lambda view: view.flaw)
        if best.flaw > TOO_POOR:
            return None
        if self._strangers:
            known = Templates.joined(self._strangers)
            distances = self._follower.scorer.paired(best.template[np.zeros(len(known), int)], known)
            distances[[number - 1 for number in taken]] = np.inf
            if distances.min() <= self._follower.usual_threshold(len(known)):
                return int(distances.argmin()) + 1
        self._strangers.append(best.template)
        return len(self._strangers)
