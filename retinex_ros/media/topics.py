"""How image_transport names a camera's topics."""

IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
COMPRESSED = "/compressed"
KEYFRAMES = "keyframes/image"


def beside(image_topic: str, name: str) -> str:
    """/a/image and /a/image/compressed are both beside /a/camera_info."""
    folder, slash, _ = image_topic.removesuffix(COMPRESSED).rpartition("/")
    return folder + slash + name


def is_compressed(image_topic: str) -> bool:
    """Isaac ROS's encoder publishes image_compressed."""
    return image_topic.endswith((COMPRESSED, "_compressed"))


def compressed_name(image_topic: str) -> str:
    return image_topic.removesuffix(COMPRESSED) + COMPRESSED
