"""Choosing keyframes from a stream: the sharpest frame, once the view has changed enough."""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from retinex_ros.image import Frame
from retinex_ros.keyframes.keyframe import Keyframe, Origin
from retinex_ros.keyframes.merge import merge
from retinex_ros.keyframes.settings import SelectionSettings
from retinex_ros.keyframes.view_descriptor import ViewDescriptor

# The sharpest is chosen from this many frames, or from this many seconds of a slow camera.
CANDIDATES, SEARCH_TIME_S = 8, 0.5
# Seconds. Frames further apart than this are not neighbours.
MAX_GAP_S = 1.0
# What a frame counts for when its stamp has not advanced, as when a bag loops.
DEFAULT_PERIOD_S = 1 / 30


class Candidate(NamedTuple):
    frame: Frame
    origin: Origin
    # Seconds since the stream began. Unlike stamps, these never go back.
    time: float
    descriptor: ViewDescriptor


@dataclass
class Burst:
    chosen: Candidate
    before: list[Candidate]
    after: list[Candidate]

    def merged(self) -> Keyframe:
        chosen = self.chosen
        neighbours = [candidate.frame for candidate in self.before + self.after]
        if not neighbours:
            return Keyframe(chosen.frame, chosen.origin)
        return Keyframe(merge(chosen.frame, neighbours), chosen.origin, unmerged=chosen.frame)


class Selector:
    """Frames are kept, not copied. With `opening`, the first view is a keyframe too; a robot's first is its garage."""

    def __init__(self, settings: SelectionSettings, *, opening: bool = False) -> None:
        self._settings, self._opening = settings, opening
        self._recent: deque[Candidate] = deque(maxlen=2 * settings.neighbours + 1)
        self._seconds = math.inf
        self._time = 0.0
        self._last_chosen = -math.inf
        self._last_view: ViewDescriptor | None = None
        self._best: Burst | None = None
        self._candidate_times: list[float] = []

    def offer(self, frame: Frame, origin: Origin, seconds: float, *, may_start: bool = True) -> Burst | None:
        """Return a burst once one is complete. Without `may_start`, the search for a new one waits."""
        step = seconds - self._seconds
        self._seconds = seconds
        self._time += step if step > 0 else DEFAULT_PERIOD_S
        candidate = Candidate(frame, origin, self._time, ViewDescriptor.of(frame))
        finished = None
        if self._recent:
            last = self._recent[-1].frame
            if not 0 <= step <= MAX_GAP_S or (last.shape, last.dtype) != (frame.shape, frame.dtype):
                finished = self.finish()
                self._recent.clear()
        if self._last_view is None and not self._opening:
            self._last_view = candidate.descriptor

        neighbours = self._settings.neighbours
        if self._best and len(self._best.after) < neighbours:
            self._best.after.append(candidate)
        competes = self._searching() if self._best else (may_start and self._is_new(candidate))
        if competes:
            self._candidate_times.append(candidate.time)
            if self._is_best(candidate):
                self._best = Burst(candidate, list(self._recent)[-neighbours:] if neighbours else [], [])
        self._recent.append(candidate)
        if not finished and self._best and not self._searching() and len(self._best.after) == neighbours:
            finished = self.finish()
        return finished

    def finish(self) -> Burst | None:
        """End the search, as when the stream ends, and return the best so far."""
        best = self._best
        self._best = None
        self._candidate_times = []
        if best:
            self._last_view = best.chosen.descriptor
            self._last_chosen = best.chosen.time
        return best

    def now(self) -> Burst | None:
        """The sharpest of the latest frames, whether or not the view has changed. It replaces any search."""
        candidates = [candidate for candidate in self._recent if self._time - candidate.time <= SEARCH_TIME_S]
        if not candidates:
            return None
        index = max(range(len(candidates)), key=lambda index: (candidates[index].descriptor.sharpness, index))
        self._best = Burst(candidates[index], candidates[:index], candidates[index + 1 :])
        return self.finish()

    def _searching(self) -> bool:
        times = self._candidate_times
        return len(times) < CANDIDATES and self._time - times[0] < SEARCH_TIME_S

    def _has_scene(self, candidate: Candidate) -> bool:
        return candidate.descriptor.has_scene(self._recent[-1].descriptor if self._recent else None)

    def _is_best(self, candidate: Candidate) -> bool:
        if not self._best:
            return True
        return self._has_scene(candidate) and candidate.descriptor.sharpness > self._best.chosen.descriptor.sharpness

    def _is_new(self, candidate: Candidate) -> bool:
        if candidate.time - self._last_chosen < self._settings.min_interval or not self._has_scene(candidate):
            return False
        return self._last_view is None or candidate.descriptor.differs_from(self._last_view, self._settings.min_change)
