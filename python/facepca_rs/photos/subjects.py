"""Which face of a labelled photograph, or of a video, is its person's."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.notes import listed, note
from .._base.stack import Stack
from .._base.types import Array
from ..pictures.alignment import Alignment
from ..pictures.naming import Skipped
from ..recognition.matcher import Matcher
from ..recognition.methods import make_features
from ..recognition.recognizer import FaceRecognizer
from ..scoring.base import TOO_POOR, Templates
from ..scoring.thresholds import USUAL_RATE
from .appearances import Step
from .survey import DOMINANCE, Photograph

#: A face at this share of another's distance from the person is clearly the nearer.
_CLEARLY_NEARER = 0.9
_TOO_POOR = "the face is too small or too poor to know anyone by"


class Chosen(NamedTuple):
    #: The subjects, and the places of their photographs.
    crops: Array
    places: Array
    skipped: list[Skipped]


class Subjects(NamedTuple):
    #: The people who are enrolled already, if any.
    known: Matcher | None
    recognizer: FaceRecognizer
    alignment: Alignment
    #: Never doubt a label because the face is like someone else's.
    trust: bool = False

    def of(self, photographs: Sequence[Photograph], labels: Array, optional: Array | bool = False) -> Chosen:
        """A person who is left with no picture is an error, unless their pictures are marked as ``optional``."""
        choices = self._choices(photographs, labels)
        places = np.array([place for place, choice in enumerate(choices) if isinstance(choice, int)], int)
        skipped = {
            place: Skipped(photographs[place].name, why) for place, why in enumerate(choices) if isinstance(why, str)
        }
        if len(lost := np.flatnonzero(~(np.isin(labels, labels[places]) | (len(places) > 0) & optional))):
            more = f" or of {count} more people" if (count := len(np.unique(labels[lost])) - 1) else ""
            raise ValueError(
                f"no picture of {labels[lost[0]].item()!r}{more} is left ({': '.join(skipped[int(lost[0])])}); "
                "add a clear one that shows them alone"
            )
        crops = np.array([photographs[place].crops[self.alignment][choices[place]] for place in places], np.uint8)
        return Chosen(crops.reshape(-1, *self.alignment.shape), places, list(dict.fromkeys(skipped.values())))

    def _choices(self, photographs: Sequence[Photograph], labels: Array) -> list[Any]:
        """For each photograph, the place of its subject or why it has none."""
        choices: list[Any] = [photograph.why_no_subject for photograph in photographs]
        if not (counts := np.array([len(photograph.boxes) for photograph in photographs], int)).any():
            return choices
        faces = Stack(np.concatenate([photograph.crops[self.alignment] for photograph in photographs]))
        references, starts = self._references(faces, labels), np.cumsum(counts) - counts
        templates, crowded = references.encode(faces), np.flatnonzero(counts > 1).tolist()
        flaws = references.scorer.flaws(templates)
        # Lone faces are settled first, and help with the others. Then those help people who had no lone face.
        for turn in (np.flatnonzero(counts == 1).tolist(), crowded, crowded):
            for index in (turn := [index for index in turn if isinstance(choices[index], str)]):
                own = templates[starts[index] : starts[index] + counts[index]]
                choices[index] = self._choice(references, photographs[index], own, labels[index])
            if settled := [index for index in turn if isinstance(choices[index], int)]:
                added = templates[[starts[index] + choices[index] for index in settled]]
                references = references.with_gallery(references.gallery.extended(labels[settled], added))
        poor = [
            index
            for index, place in enumerate(choices)
            if isinstance(place, int) and flaws[starts[index] + place] > TOO_POOR
        ]
        if self.known is not None and not self.trust:
            return [_TOO_POOR if index in poor else choice for index, choice in enumerate(choices)]
        if poor:
            # A training set is taken as it is: a poor picture names nobody, but does no harm.
            note(f"In {len(poor)} picture(s) {_TOO_POOR}: {listed([photographs[index].name for index in poor], 8)}")
        return choices

    def _references(self, faces: Stack, labels: Array) -> Matcher:
        """Features that have learnt the people cannot judge newcomers, so PCANet does."""
        if (known := self.known and (self.known.confirmation or self.known)) and known.traits.prior:
            return known if known.rate == USUAL_RATE else known.at_rate(USUAL_RATE)
        features = (
            self.recognizer.features if self.recognizer._traits.prior else make_features("pcanet")._for_photographs()
        )
        return Matcher.empty(make_features(features), faces, labels)

    def _choice(self, references: Matcher, photograph: Photograph, faces: Templates, label: Array) -> int | str:
        names, table = references.gallery.labels, np.empty((len(faces), 0))
        table, (anyone, this_one) = references.scorer.table(faces) if len(names) else table, references.thresholds
        own, others = (table.min(axis=1, where=whose, initial=np.inf) for whose in (names == label, names != label))
        candidates = np.flatnonzero((others > anyone) | (own <= others) | self.trust | photograph.is_chosen)
        if not len(candidates):
            other = names[np.where(names == label, np.inf, table[0]).argmin()].item()
            return f"it shows {other!r}, who is enrolled already" + "; if not, pass trust=True" * bool(self.known)
        place, (nearest, *rest) = photograph.subject(candidates), candidates[own[candidates].argsort()].tolist()
        # The framing is believed unless another face is more like the person.
        if place is None or own[place] > max(own[nearest], this_one):
            # One of the faces is known to be theirs, so one that stands out may be a little beyond the threshold.
            margin = _CLEARLY_NEARER if own[nearest] <= _CLEARLY_NEARER * own[rest[0]] else 1
            place = nearest if margin * own[nearest] <= this_one else None
        return photograph.why_no_subject if place is None else place


def subject_of_video(
    name: str, steps: Iterable[Step], label: Any, alignment: Alignment, trust: bool
) -> list[Photograph]:
    """The views of the person with this label or, failing that, of the stranger who fills most of the video."""
    areas: Counter[int] = Counter()
    presence: Counter[Any] = Counter()
    longest: dict[Any, tuple[int, list[Array]]] = defaultdict(lambda: (0, []))
    for step in steps:
        areas.update({sighting.track: round(sighting.box[2] * sighting.box[3]) for sighting in step.sightings})
        for appearance, track in step.ended:
            who, area = (appearance.label, appearance.stranger), areas.pop(track.number)
            presence[who] += area
            longest[who] = max(longest[who], (area, [view.crop for view in track.views]), key=lambda entry: entry[0])
    ranked = [(who, area) for who, area in presence.most_common() if trust or who[0] is None] or presence.most_common(1)
    if (label, None) in presence and not trust:
        ranked = [((label, None), 0)]
    if not ranked or (ranked[1:] and ranked[0][1] < DOMINANCE * ranked[1][1]):
        raise ValueError(f"{name}: {f'{len(ranked)} people and no clear subject' if ranked else 'no face found'}")
    return [Photograph.of_face(name, crop, alignment) for crop in longest[ranked[0][0]][1]]
