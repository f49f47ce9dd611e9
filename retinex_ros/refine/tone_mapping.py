"""Local tone mapping: levelling the light that the live network has left, by CGNet's illumination of its picture."""

import cv2
import numpy as np

from retinex_ros.image import Array, max_rgb
from retinex_ros.keyframes.levels import blurred

# Light is worked on in squares of this side, and its lengths below are in those pixels.
SIDE = 128
# Added to the illumination, so that the blackest places, which hold only noise, are not lifted without limit.
BLACK = 0.04
# A step in log illumination well over this is an edge, which is more often paint than light.
EDGE = 0.05
# The deviation of the raw frame's light, with white at 1, over which the gain fades in. A frame that is dark all over
# lies below; what is still uneven in its live picture is the colour of things.
EVEN, UNEVEN = 0.035, 0.05
# The deviation of small shapes in the log illumination over which the gain fades out, down to the share after it. In
# a view full of light and dark things, the large differences are mostly things too.
PLAIN, CLUTTERED, MIN_SHARE = 0.095, 0.115, 0.15
# Sigmas: of small shapes, and of the light's.
SMALL, BROAD = 5, 8
# What is still this far below the mean, as a logarithm, is a shadow. It is given back by this multiple of gamma, but
# never wholly, so that it stays darker than what surrounds it.
SHADOW, SHADOW_SHARE, MAX_SHADOW_LIFT = 0.03, 1.6, 0.9
# The gain follows the picture's edges on a copy of at most this length, within a window of this many light pixels.
GUIDE_MAX_SIDE, GUIDE_WINDOW = 640, 17
# Contrast in the guide, as a logarithm, below which the gain ignores it.
GUIDE_FLAT = 0.1


def gradual_part(light: Array) -> Array:
    """What is left without the edges: the surface whose slopes best fit the gentle ones, by a cosine transform."""
    down, across = np.diff(light, axis=0, append=light[-1:]), np.diff(light, axis=1, append=light[:, -1:])
    gentle = np.exp(-(down**2 + across**2) / EDGE**2)
    divergence = np.diff(down * gentle, axis=0, prepend=0) + np.diff(across * gentle, axis=1, prepend=0)
    waves = 2 * np.cos(np.pi * np.arange(SIDE) / SIDE) - 2
    laplacian = waves[:, None] + waves
    laplacian[0, 0] = np.inf
    return np.asarray(cv2.idct(cv2.dct(divergence) / laplacian), np.float32)


def tone_mapping_gain(illumination: Array, raw_illumination: Array, gamma: float) -> Array:
    """The log gain that divides out the part of CGNet's illumination that is taken to be light."""
    fitted, raw = (cv2.resize(plane, (SIDE, SIDE)) for plane in (illumination, raw_illumination))
    light = np.log(fitted + BLACK)
    unevenness = np.interp(blurred(raw, BROAD).std(), (EVEN, UNEVEN), (0, 1))
    plainness = np.interp((light - blurred(light, SMALL)).std(), (PLAIN, CLUTTERED), (1, MIN_SHARE))
    log_gain = -gamma * gradual_part(light)
    # The mouth of a passage is an edge, so the gradual part misses it.
    depth = np.maximum(light.mean() - SHADOW - (light + log_gain), 0)
    shadow_lift = min(SHADOW_SHARE * gamma, MAX_SHADOW_LIFT) * depth
    return np.asarray(unevenness * plainness * (log_gain + shadow_lift), np.float32)


def guided_upsample(coarse: Array, guide: Array) -> Array:
    """A guided filter: enlarge to the guide's size, with any step where the guide's is, so that no halo shows."""

    def mean(plane: Array) -> Array:
        return np.asarray(cv2.blur(plane, (GUIDE_WINDOW, GUIDE_WINDOW)), np.float32)

    small = cv2.resize(guide, coarse.shape[::-1], interpolation=cv2.INTER_AREA)
    size = guide.shape[::-1]
    slope = (mean(small * coarse) - mean(small) * mean(coarse)) / (mean(small**2) - mean(small) ** 2 + GUIDE_FLAT**2)
    offset = mean(coarse) - slope * mean(small)
    return np.asarray(cv2.resize(mean(slope), size) * guide + cv2.resize(mean(offset), size), np.float32)


def highlight_rolloff(gain: Array, brightest: Array) -> Array:
    """Gain gives way near white: a bright thing in a shadow keeps its colour, and a lamp does not turn grey."""
    nearness = np.minimum(brightest, 1) ** 2
    return np.where(gain > 1, gain / (1 + (gain - 1) * nearness), gain + (1 - gain) * nearness**4)


def exposure_of(picture: Array) -> float:
    return float(sum(cv2.mean(picture)))


def at_exposure(picture: Array, exposure: float) -> Array:
    """The BGR picture at about this exposure, with nothing pushed past white."""
    gain = np.array(exposure / (exposure_of(picture) or 1), np.float32)
    return np.asarray(picture * cv2.merge([highlight_rolloff(gain, max_rgb(picture))] * 3))


def tone_map(picture: Array, illumination: Array, raw_illumination: Array, gamma: float) -> Array:
    """Equations 8 and 9 on the light that is left in a BGR picture, with white at 1. Its mean level does not rise."""
    shrink = min(GUIDE_MAX_SIDE / max(picture.shape), 1)
    size = [max(round(side * shrink), 1) for side in picture.shape[1::-1]]
    small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    brightest = cv2.GaussianBlur(max_rgb(small), (0, 0), 0.7)
    gain = np.exp(guided_upsample(tone_mapping_gain(illumination, raw_illumination, gamma), np.log(brightest + BLACK)))
    grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
    # Twice, because the shoulder takes back some of the first correction.
    for _ in range(2):
        gain *= (grey.mean() + 1e-6) / ((grey * highlight_rolloff(gain, brightest)).mean() + 1e-6)
    gain = highlight_rolloff(gain, brightest)
    return np.asarray(picture * cv2.merge([cv2.resize(gain, picture.shape[1::-1])] * 3), np.float32)
