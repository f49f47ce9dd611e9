"""Filling a store from what was recorded. Each function yields the keyframes' names, and may be run again."""

from collections.abc import Iterable, Iterator

from retinex_ros.errors import RetinexError
from retinex_ros.keyframes.keyframe import Keyframe, Origin
from retinex_ros.keyframes.selection import Burst, Selector
from retinex_ros.keyframes.settings import SelectionSettings
from retinex_ros.keyframes.store import Store
from retinex_ros.media.footage import Take
from retinex_ros.media.video import OnFault


def origin_of(take: Take) -> Origin:
    return Origin(take.stamp, take.frame_id, take.source)


def store_stills(takes: Iterable[Take], store: Store) -> Iterator[str]:
    return (store.add(Keyframe(take.frame, origin_of(take))) for take in takes)


def bursts(takes: Iterable[Take], settings: SelectionSettings) -> Iterator[Burst | None]:
    selector = Selector(settings, opening=True)
    for take in takes:
        yield selector.offer(take.frame, origin_of(take), 1e-9 * (take.stamp or 0))
    yield selector.finish()


def select_keyframes(takes: Iterable[Take], store: Store, settings: SelectionSettings) -> Iterator[str]:
    for burst in filter(None, bursts(takes, settings)):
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
