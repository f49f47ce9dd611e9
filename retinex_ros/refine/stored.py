"""Refining the keyframes of a store."""

import cv2
import numpy as np

from retinex_ros.image import Frame
from retinex_ros.keyframes.keyframe import Origin
from retinex_ros.keyframes.store import REFINED, Store, described
from retinex_ros.media.images import encode_image
from retinex_ros.refine.fit import OnStep
from retinex_ros.refine.losses import Losses
from retinex_ros.refine.refiner import Refinement, Refiner

COMPONENTS = ("illumination.png", "reflectance.png", "loss.csv")


def component_files(refinement: Refinement) -> dict[str, bytes]:
    """CGNet's illumination and reflectance at the picture's size, in 16 bits, and its losses at each step."""
    fit, size = refinement.fit, refinement.picture.shape[1::-1]
    images = (np.rint(65535 * cv2.resize(planes, size)).astype(np.uint16) for planes in fit[:2])
    rows = [("step", *Losses._fields), *((step, *entry) for step, entry in enumerate(fit.losses, 1))]
    curve = "".join(",".join(map(str, row)) + "\n" for row in rows).encode()
    return dict(zip(COMPONENTS, [*(encode_image(image, ".png") for image in images), curve], strict=True))


def refine_stored(
    refiner: Refiner, store: Store, name: str, *, components: bool = False, on_step: OnStep = lambda: None
) -> tuple[Frame, Origin]:
    keyframe, settings = store.read(name), refiner.settings
    # The paper's method takes one raw frame.
    raw = settings.paper and keyframe.unmerged is not None
    refinement = refiner.process(np.asarray(keyframe.unmerged if raw else keyframe.original), on_step)
    files = {REFINED: encode_image(refinement.picture, ".png"), **(component_files(refinement) if components else {})}
    facts = {
        "settings": settings.recorded(),
        "model_sha256": None if settings.paper else refiner.enhancer.checksum,
        "steps_taken": len(refinement.fit.losses),
    }
    for stale in COMPONENTS:
        (store.path / name / stale).unlink(missing_ok=True)
    store.add_refinement(name, files, described(keyframe.origin) | facts)
    return refinement.picture, keyframe.origin
