"""The model and the pictures are 0.4.0's own."""

import cv2
import numpy as np

from retinex_ros import Enhancer, Settings

from support import CHECKOUT

FOLDER = CHECKOUT / "test/live/format_1"


def test_a_format_1_model_gives_its_old_pictures():
    frames, pictures = (np.hsplit(row, 3) for row in np.vsplit(cv2.imread(str(FOLDER / "stream.png")), 2))
    enhancer = Enhancer(Settings(model=str(FOLDER / "model.onnx")))
    for index, (frame, expected) in enumerate(zip(frames, pictures, strict=True)):
        result = enhancer.process(frame, index / 3)
        assert cv2.absdiff(result.picture, expected).max() <= 1
        assert result.visibility is None
        enhancer.enhance(255 - frame)
