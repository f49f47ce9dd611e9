"""Keyframe in, refined picture out."""

from typing import NamedTuple

import cv2
import numpy as np
import torch

from retinex_ros.image import Array, Frame, check_frame, crop_to_shape, to_bgr
from retinex_ros.live.enhancer import Enhancer
from retinex_ros.refine.detail import is_deep, restore_detail
from retinex_ros.refine.fit import Fit, OnStep, choose_device, fit
from retinex_ros.refine.paper import brighten
from retinex_ros.refine.settings import RefineSettings
from retinex_ros.refine.tone_mapping import at_exposure, exposure_of, tone_map

# OpenCV's codes for the three mirror images.
MIRRORS = (0, 1, -1)
# A fit up to this side gains little from more threads, and on a busy computer they mostly wait for each other.
SMALL_FIT = 128


class Refinement(NamedTuple):
    picture: Frame
    fit: Fit


def as_planes(frame: Frame) -> Array:
    """BGR, with white at 1."""
    return np.multiply(to_bgr(frame), np.float32(1 / np.iinfo(frame.dtype).max), dtype=np.float32)


class Refiner:
    """Each result depends only on the frame and the settings. It sets torch's thread count, for the whole process."""

    def __init__(self, settings: RefineSettings | None = None) -> None:
        self.settings = settings = settings or RefineSettings()
        self.device = choose_device(settings.device)
        self.enhancer = Enhancer(settings)
        torch.set_num_threads(settings.threads if settings.side > SMALL_FIT else 1)

    def refine(self, frame: Frame) -> Frame:
        """Return a new uint8 array of the same shape, from a BGR or mono frame in uint8 or uint16."""
        return self.process(frame).picture

    def process(self, frame: Frame, on_step: OnStep = lambda: None) -> Refinement:
        """`refine`, with CGNet's components and losses. `on_step` is called after each step of the fit."""
        check_frame(frame)
        settings = self.settings

        def decompose(image: Array) -> Fit:
            return fit(cv2.resize(image, (settings.side,) * 2, interpolation=cv2.INTER_AREA), settings, on_step)

        if settings.paper:
            image = as_planes(frame)
            fitted = decompose(image)
            image = brighten(image, fitted.illumination, settings.gamma)
        else:
            image, raw_illumination = self._live(frame)
            fitted = decompose(image)
            image = restore_detail(image, as_planes(frame)) if is_deep(frame) else image
            image = tone_map(image, fitted.illumination, raw_illumination, settings.gamma * settings.strength)
        return Refinement(crop_to_shape(cv2.convertScaleAbs(image, alpha=255), frame.shape), fitted)

    def _live(self, frame: Frame) -> tuple[Array, Array]:
        """The mean of the live network's pictures of the frame and its mirror images, whose errors partly cancel.

        It has the exposure of the live picture itself.
        """
        result = self.enhancer.process(frame)
        mean = as_planes(result.picture)
        exposure = exposure_of(mean)
        for mirror in MIRRORS:
            mean += as_planes(cv2.flip(self.enhancer.enhance(cv2.flip(frame, mirror)), mirror))
        mean /= 1 + len(MIRRORS)
        return at_exposure(mean, exposure), result.illumination
