"""enhance_node's parameters."""

from dataclasses import dataclass

from retinex_ros.config_field import setting
from retinex_ros.image import MAX_SIDES
from retinex_ros.live.settings import Settings
from retinex_ros.media.decoder import DecoderSettings


@dataclass(frozen=True, kw_only=True)
class EnhanceSettings(Settings, DecoderSettings):
    input: str = setting("camera/image_raw", "the camera's Image topic, or a CompressedImage one ending in /compressed")
    output: str = setting("enhanced/image", "the topic for enhanced frames")
    output_encoding: str = setting("auto", "auto is mono8 for mono, or bgr8", choices=("auto", "bgr8", "rgb8", "mono8"))
    bypass: bool = setting(False, "publish the camera's frames without enhancing them", live=True)
    compressed_quality: int = setting(75, "JPEG quality of the operator's stream", span=(1, 100))
    compressed_width: int = setting(640, "the operator's stream's greatest width; 0 is any", span=(0, MAX_SIDES[0]))
    compressed_rate: float = setting(10.0, "the operator's stream's greatest rate in Hz; 0 is any", span=(0, 1000))
