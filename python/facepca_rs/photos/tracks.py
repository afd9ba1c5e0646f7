"""Follows each face through a video, describing it only when its look has changed."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from PIL import Image

from .._base.stack import Stack
from .._base.types import Array
from ..networks.yunet import overlaps
from ..recognition.matcher import Matcher
from ..scoring.base import TOO_POOR, Templates

#: Seconds for which a face may be out of sight and keep its track.
_PATIENCE = 1.0
#: A face is described again when its track's age has doubled, but not sooner or later than these seconds.
_SOONEST, _LATEST = 0.5, 2.0
#: Two glances that correlate so well show one face. Those of two people hardly ever do.
_STEADY = 0.8
#: Boxes that share less than this of the smaller one are not in the same place.
_SAME_PLACE = 0.3
_MOST_VIEWS = 10


class View(NamedTuple):
    crop: Array
    template: Templates
    #: Its distance from itself, which is 0 unless the picture is poor.
    flaw: float


@dataclass(eq=False)
class Track:
    number: int
    start: float
    end: float = 0.0
    #: The last frame in which it was seen, and its box and glance there.
    frame: int = -1
    box: Array = field(default_factory=lambda: np.zeros(4))
    glance: Array = field(default_factory=lambda: np.zeros(0))
    #: Its glance when it was last described, and when that is due again.
    described: Array = field(default_factory=lambda: np.zeros(0))
    due: float = 0.0
    #: Its best and most varied.
    views: list[View] = field(default_factory=list)

    @property
    def templates(self) -> Templates:
        return Templates.joined([view.template for view in self.views])


def glance_at(crop: Array) -> Array:
    """The coarse shading of an aligned face's middle, without its light and as a unit vector."""
    height, width = crop.shape[:2]
    middle = width / 5, height / 4, width * 4 / 5, height * 11 / 12
    cells = np.asarray(Image.fromarray(crop).convert("L").resize((12, 12), Image.Resampling.BOX, middle), np.float32)
    # What all faces share is mostly their rows' and columns' means.
    detail = (cells - cells.mean(axis=0) - cells.mean(axis=1, keepdims=True) + cells.mean()).ravel()
    return np.asarray(detail / max(math.sqrt(detail @ detail), 1e-6))


class Tracker:
    def __init__(self, matcher: Matcher) -> None:
        self._matcher, self._count, self._frame = matcher, 0, -1
        #: Two faces within this distance are one person's.
        self._same = matcher.usual_threshold(None)
        self.open: list[Track] = []

    def close(self, time: float) -> list[Track]:
        """Ends the tracks that have been out of sight too long by this time, or all for infinity."""
        ended = [
            one for one in self.open if time - one.end > _PATIENCE and (one.frame < self._frame or math.isinf(time))
        ]
        self.open = [track for track in self.open if track not in ended]
        return ended

    def step(self, time: float, boxes: Array, crops: Array, glances: list[Array]) -> list[Track]:
        """The track of each face of the next frame."""
        self._frame += 1
        before = self._in_same_place(boxes, glances)
        tracks: list[Track | None] = [
            track if track and time < track.due and track.described @ glance >= _STEADY else None
            for track, glance in zip(before, glances, strict=True)
        ]
        if doubtful := [face for face, track in enumerate(tracks) if track is None]:
            templates = self._matcher.encode(Stack(crops[doubtful], self._matcher.shape))
            flaws = self._matcher.scorer.flaws(templates).tolist()
            views = {face: View(crops[face].copy(), templates[[at]], flaws[at]) for at, face in enumerate(doubtful)}
            self._recognise(views, before, tracks)
            for face, view in views.items():
                if tracks[face] is None and (hidden := self._half_hidden(face, boxes, tracks)):
                    # This picture says nothing of who it is, so the next frame is asked again.
                    tracks[face], hidden.due = hidden, time
                    continue
                track = tracks[face] = tracks[face] or self._new_track(time)
                track.described, track.due = glances[face], time + min(max(time - track.start, _SOONEST), _LATEST)
                self._keep(track, view)
        found = [track for track in tracks if track]
        for track, box, glance in zip(found, boxes, glances, strict=True):
            track.end, track.frame, track.box, track.glance = time, self._frame, box, glance
        return found

    def _in_same_place(self, boxes: Array, glances: list[Array]) -> list[Track | None]:
        """For each face, the track that had nearly the same face in the same place a frame ago."""
        tracks: list[Track | None] = [None] * len(boxes)
        if (recent := [track for track in self.open if track.frame == self._frame - 1]) and len(boxes):
            shared = overlaps(boxes[:, None], np.array([track.box for track in recent]))
            likeness = np.where(shared > _SAME_PLACE, np.array(glances) @ np.array([one.glance for one in recent]).T, 0)
            for face, place in enumerate(likeness.argmax(axis=1).tolist()):
                if likeness[face, place] >= _STEADY and likeness[:, place].argmax() == face:
                    tracks[face] = recent[place]
        return tracks

    def _recognise(self, views: dict[int, View], before: list[Track | None], tracks: list[Track | None]) -> None:
        """Gives these faces the free tracks that they are nearest to, wherever those were."""
        free = [track for track in self.open if track not in tracks]
        matches = []
        for face, view in views.items():
            for track in free:
                distance = self._distance(view.template, track.templates)
                # A picture that is too poor to judge cannot tell against what the eye has followed.
                is_followed = track is before[face] and max(view.flaw, min(one.flaw for one in track.views)) > TOO_POOR
                if distance <= self._same or is_followed:
                    matches.append((track is not before[face], distance, face, track.number, track))
        for *_, face, _, track in sorted(matches):
            if tracks[face] is None and track not in tracks:
                tracks[face] = track

    def _half_hidden(self, face: int, boxes: Array, tracks: list[Track | None]) -> Track | None:
        """A face at the edge of another's head may look like nobody. It is then the free track that was last there."""
        heads = np.c_[boxes[:, :2] - boxes[:, 2:] / 4, 1.5 * boxes[:, 2:]]
        if np.count_nonzero(overlaps(heads, boxes[face])) < 2:
            return None
        shares = {track: overlaps(track.box, boxes[face]) for track in self.open if track not in tracks}
        return max((track for track in shares if shares[track] > _SAME_PLACE), key=shares.__getitem__, default=None)

    def _distance(self, one: Templates, several: Templates) -> float:
        return float(np.median(self._matcher.scorer.paired(one[np.zeros(len(several), int)], several)))

    def _new_track(self, time: float) -> Track:
        self.open.append(track := Track(self._count, time))
        self._count += 1
        return track

    def _keep(self, track: Track, view: View) -> None:
        """Of too many views, the one goes that is poorest or that adds least."""
        track.views = [*track.views, view]
        if (count := len(track.views)) > _MOST_VIEWS:
            first, second = np.divmod(np.arange(count * count), count)
            table = self._matcher.scorer.paired(track.templates[first], track.templates[second], scaled=False)
            novelty = np.where(first == second, np.inf, table).reshape(count, count).min(axis=1)
            del track.views[int(np.argmin(novelty - [one.flaw for one in track.views]))]
