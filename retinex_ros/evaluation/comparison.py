"""Running every method on every frame, and keeping the scores and a few pictures."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from retinex_ros.errors import RetinexError
from retinex_ros.evaluation.baselines import Method
from retinex_ros.evaluation.feature_tracking import FeatureTracker
from retinex_ros.evaluation.full_reference import full_reference_scores
from retinex_ros.evaluation.no_reference import Scorers
from retinex_ros.image import Frame, max_rgb, to_8_bit, to_grey
from retinex_ros.live.enhancer import MAX_GAP_S
from retinex_ros.media.sources import StampedFrame
from retinex_ros.media.video import OnFault
from retinex_ros.pages import preview

CLIP = 60
# Neighbouring frames look alike, so only every tenth of a sequence gets the slow scores that need no reference.
NO_REFERENCE_STRIDE = 10
EXAMPLES, EXAMPLE_WIDTH = 6, 960
# A pixel is newly clipped if it has reached the first level from below the second.
WHITE, NEARLY_WHITE = 254, 245


class Scored(NamedTuple):
    name: str
    # By method, and then by metric.
    scores: dict[str, dict[str, float]]


class Example(NamedTuple):
    name: str
    # JPEG, by method.
    pictures: dict[str, bytes]


def in_clips(frames: Iterable[StampedFrame], length: int | None, most: int) -> Iterator[tuple[int, StampedFrame]]:
    """At most `most` numbered frames of a sequence, in runs that are spread evenly along it if its length is known."""
    clips = max(most // CLIP, 1) if length and length > most else 1
    size, period = most // clips, max(length or 0, most) // clips
    for number, stamped in zip(range((clips - 1) * period + size), frames, strict=False):
        if number % period < size:
            yield number, stamped


class Comparison:
    def __init__(
        self, methods: dict[str, Method], scorers: Scorers, reference_of: Callable[[StampedFrame], Frame] | None
    ) -> None:
        self._methods, self._scorers, self._reference_of = methods, scorers, reference_of
        self._trackers: dict[str, FeatureTracker] = {}
        self._example_stride = 1
        self.scored: list[Scored] = []
        self.examples: list[Example] = []

    def run(self, frames: Iterable[tuple[int, StampedFrame]], on_fault: OnFault) -> None:
        """A frame that any method fails on is left out for all, so that they are scored on the same frames."""
        before: tuple[int, tuple[int, ...], float] | None = None
        for number, stamped in frames:
            name = stamped.source if stamped.seconds is None else f"{stamped.source}, frame {number + 1}"
            if stamped.seconds is not None:
                follows = before and before[:2] == (number - 1, stamped.frame.shape)
                if not (before and follows and 0 <= stamped.seconds - before[2] <= MAX_GAP_S):
                    self._trackers = {method: FeatureTracker() for method in self._methods}
                before = number, stamped.frame.shape, stamped.seconds
            try:
                self._score(name, stamped)
            except (RetinexError, OSError) as error:
                on_fault(f"{name}: {error}")

    def _score(self, name: str, stamped: StampedFrame) -> None:
        reference = self._reference_of(stamped) if self._reference_of else None
        pictures, scores = {}, {}
        for method, enhance in self._methods.items():
            start = time.perf_counter()
            pictures[method] = enhance(stamped.frame, stamped.seconds)
            scores[method] = {"milliseconds": 1000 * (time.perf_counter() - start)}
        unclipped = max_rgb(to_8_bit(stamped.frame)) < NEARLY_WHITE
        no_reference = self._scorers if stamped.seconds is None or len(self.scored) % NO_REFERENCE_STRIDE == 0 else {}
        for method, picture in pictures.items():
            grey, clipped = to_grey(picture), unclipped & (max_rgb(picture) >= WHITE)
            scores[method] |= {"brightness": float(grey.mean()), "clipped": 100 * float(clipped.mean())}
            scores[method] |= {} if reference is None else full_reference_scores(picture, reference)
            scores[method] |= {metric: scorer(grey) for metric, scorer in no_reference.items()}
            scores[method] |= self._trackers[method].scores(grey) if self._trackers else {}
        self._keep_example(name, pictures if reference is None else pictures | {"reference": reference})
        self.scored.append(Scored(name, scores))

    def _keep_example(self, name: str, pictures: dict[str, Frame]) -> None:
        """Evenly spaced whatever the scores and however many frames come: when there are too many, half go."""
        if len(self.scored) % self._example_stride == 0:
            self.examples.append(Example(name, {key: preview(each, EXAMPLE_WIDTH) for key, each in pictures.items()}))
        if len(self.examples) > EXAMPLES:
            self.examples = self.examples[::2]
            self._example_stride = 2 * self._example_stride
