"""Choosing keyframes from a stream: the sharpest frame, once the view has changed enough."""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from retinex_ros.keyframes.keyframe import Keyframe, Origin
from retinex_ros.keyframes.levels import Frame
from retinex_ros.keyframes.merge import merge
from retinex_ros.keyframes.settings import SelectionSettings
from retinex_ros.keyframes.view_descriptor import Look

# The sharpest is chosen from this many frames, or from this many seconds of a slow camera.
CANDIDATES, CHOOSING_TIME = 8, 0.5
# Seconds. Frames further apart than this are not neighbours.
MAX_GAP_S = 1.0
# What a frame counts for when its stamp has not advanced, as when a bag loops.
USUAL_PERIOD = 1 / 30


class Shot(NamedTuple):
    frame: Frame
    origin: Origin
    # Seconds since the stream began. Unlike stamps, these never go back.
    time: float
    look: Look


@dataclass
class Burst:
    chosen: Shot
    before: list[Shot]
    after: list[Shot]

    def merged(self) -> Keyframe:
        chosen, neighbours = self.chosen, [shot.frame for shot in self.before + self.after]
        if not neighbours:
            return Keyframe(chosen.frame, chosen.origin)
        return Keyframe(merge(chosen.frame, neighbours), chosen.origin, unmerged=chosen.frame)


class Selector:
    """Frames are kept, not copied. With `opening`, the first view is a keyframe too; a robot's first is its garage."""

    def __init__(self, settings: SelectionSettings, *, opening: bool = False) -> None:
        self._settings, self._opening = settings, opening
        self._recent: deque[Shot] = deque(maxlen=2 * settings.neighbours + 1)
        self._seconds, self._time, self._last_chosen = math.inf, 0.0, -math.inf
        self._known: Look | None = None
        self._best: Burst | None = None
        self._candidate_times: list[float] = []

    def offer(self, frame: Frame, origin: Origin, seconds: float, *, may_start: bool = True) -> Burst | None:
        """Return a burst once one is complete. Without `may_start`, the search for a new one waits."""
        step, self._seconds = seconds - self._seconds, seconds
        self._time += step if step > 0 else USUAL_PERIOD
        shot, finished = Shot(frame, origin, self._time, Look.of(frame)), None
        if self._recent:
            last = self._recent[-1].frame
            if not 0 <= step <= MAX_GAP_S or (last.shape, last.dtype) != (frame.shape, frame.dtype):
                finished = self.finish()
                self._recent.clear()
        self._known = self._known or (None if self._opening else shot.look)

        neighbours = self._settings.neighbours
        if self._best and len(self._best.after) < neighbours:
            self._best.after.append(shot)
        if self._choosing() if self._best else may_start and self._is_new(shot):
            self._candidate_times.append(shot.time)
            if not self._best or (self._has_scene(shot) and shot.look.sharpness > self._best.chosen.look.sharpness):
                self._best = Burst(shot, list(self._recent)[-neighbours:] if neighbours else [], [])
        self._recent.append(shot)
        if not finished and self._best and not self._choosing() and len(self._best.after) == neighbours:
            finished = self.finish()
        return finished

    def finish(self) -> Burst | None:
        """End the search, as when the stream ends, and return the best so far."""
        best, self._best, self._candidate_times = self._best, None, []
        if best:
            self._known, self._last_chosen = best.chosen.look, best.chosen.time
        return best

    def now(self) -> Burst | None:
        """The sharpest of the latest frames, whether or not the view has changed. It replaces any search."""
        shots = [shot for shot in self._recent if self._time - shot.time <= CHOOSING_TIME]
        if not shots:
            return None
        index = max(range(len(shots)), key=lambda index: (shots[index].look.sharpness, index))
        self._best = Burst(shots[index], shots[:index], shots[index + 1 :])
        return self.finish()

    def _choosing(self) -> bool:
        times = self._candidate_times
        return len(times) < CANDIDATES and self._time - times[0] < CHOOSING_TIME

    def _has_scene(self, shot: Shot) -> bool:
        return shot.look.has_scene(self._recent[-1].look if self._recent else None)

    def _is_new(self, shot: Shot) -> bool:
        if shot.time - self._last_chosen < self._settings.min_interval or not self._has_scene(shot):
            return False
        return self._known is None or shot.look.differs_from(self._known, self._settings.min_change)
