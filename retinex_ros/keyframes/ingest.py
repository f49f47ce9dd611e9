"""Filling a store from what was recorded. Each function yields the keyframes' names, and may be run again."""

from collections.abc import Iterable, Iterator

from retinex_ros.errors import RetinexError
from retinex_ros.keyframes.keyframe import Keyframe, Origin
from retinex_ros.keyframes.selection import Burst, Selector
from retinex_ros.keyframes.settings import SelectionSettings
from retinex_ros.keyframes.store import Store
from retinex_ros.media.sources import StampedFrame
from retinex_ros.media.video import OnFault


def origin_of(stamped: StampedFrame) -> Origin:
    return Origin(stamped.stamp, stamped.frame_id, stamped.source)


def store_stills(frames: Iterable[StampedFrame], store: Store) -> Iterator[str]:
    return (store.add(Keyframe(stamped.frame, origin_of(stamped))) for stamped in frames)


def bursts(frames: Iterable[StampedFrame], settings: SelectionSettings) -> Iterator[Burst | None]:
    selector = Selector(settings, opening=True)
    for stamped in frames:
        yield selector.offer(stamped.frame, origin_of(stamped), 1e-9 * (stamped.stamp or 0))
    yield selector.finish()


def select_keyframes(frames: Iterable[StampedFrame], store: Store, settings: SelectionSettings) -> Iterator[str]:
    for burst in filter(None, bursts(frames, settings)):
        # Another computer's merge may differ by a level, so a keyframe is known again by its unmerged frame.
        yield store.find(burst.chosen.origin, burst.chosen.frame) or store.add(burst.merged())


def copy_keyframes(names: Iterable[str], source: Store, store: Store, on_fault: OnFault) -> Iterator[str]:
    for name in names:
        try:
            store.copy_from(source, name)
        except (RetinexError, OSError) as error:
            on_fault(f"{name}: {error}")
        else:
            yield name
