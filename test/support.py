"""Helpers for the tests."""

import io
import os
import signal
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CompressedImage, Image

from retinex_ros.cli.main import main
from retinex_ros.media.decoder import Decoder, DecoderSettings
from retinex_ros.transport import PROFILE_VARIABLES

CHECKOUT = Path(__file__).resolve().parents[1]
SCRIPTS = Path(sys.executable).parent
SHARED = CHECKOUT.parent / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the real images and bags in ../shared/data")
# Only a failing test waits this long.
TIMEOUT_S = 30


def retinex(*arguments, env=None):
    return subprocess.run(
        [SCRIPTS / "retinex", *map(str, arguments)], capture_output=True, text=True, timeout=300, env=env
    )


def retinex_here(*arguments):
    """In this process, which has already paid for importing torch."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main(list(map(str, arguments)))
    return SimpleNamespace(returncode=status, stdout=out.getvalue(), stderr=err.getvalue())


def assert_refused(result, *words):
    assert result.returncode == 1
    assert len(result.stderr.splitlines()) == 1, result.stderr
    for word in words:
        assert word in result.stderr


def noise(*shape, top=40, seed=0):
    return np.random.default_rng(seed).integers(0, top, shape, np.uint8 if top <= 256 else np.uint16)


def message_of(frame, encoding="bgr8", *, second=1):
    image = Image(height=frame.shape[0], width=frame.shape[1], encoding=encoding, step=frame[0].nbytes)
    image.data.frombytes(frame.tobytes())
    image.header.stamp.sec, image.header.stamp.nanosec, image.header.frame_id = second, 123456789, "front_optical"
    return image


def compressed_of(frame, suffix=".jpg", label="jpeg", *, second=1):
    image = CompressedImage(header=message_of(frame, second=second).header, format=label)
    image.data.frombytes(cv2.imencode(suffix, frame)[1].tobytes())
    return image


def stamped(images):
    """At 30 Hz."""
    images = list(images)
    for index, image in enumerate(images):
        image.header.stamp.sec, image.header.stamp.nanosec = divmod(10**11 + index * 10**9 // 30, 10**9)
    return images


def play(rig, camera, images, *, watching=None):
    """Send each image once, as soon as the node has found the camera and the test has found the node's output."""
    rig.wait_until(camera.get_subscription_count)
    if watching:
        rig.wait_until(lambda: rig.node.count_publishers(rig.node.resolve_topic_name(watching)))
    # Each side of a connection learns of it separately.
    rig.spin_for(0.4)
    for image in images:
        camera.publish(image)
        rig.spin_for(0.03)


def fast_dds_defaults():
    """An environment in which a node keeps the 512 kB segment, as other people's cameras do."""
    return os.environ | dict.fromkeys(PROFILE_VARIABLES, str(CHECKOUT / "test" / "no_profiles.xml"))


def decode(message, **settings):
    return Decoder(DecoderSettings(**settings)).decode(message)


class Process:
    def __init__(self, command, log_path, **options):
        self._log_path = log_path
        with log_path.open("w") as log:
            self.popen = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True, **options)

    @property
    def log(self):
        return self._log_path.read_text()

    def wait(self):
        return self.popen.wait(TIMEOUT_S)

    def stop(self, number=signal.SIGINT):
        self.popen.send_signal(number)
        return self.wait()


class Rig:
    """A node in the test's process, and real node processes, in a namespace of their own."""

    def __init__(self, namespace, folder):
        self.namespace, self._folder, self.processes = namespace, folder, []
        self.node, self._executor = Node("test", namespace=namespace), SingleThreadedExecutor()
        self._executor.add_node(self.node)

    def run(self, command, **options):
        self.processes.append(Process(command, self._folder / f"process{len(self.processes)}.log", **options))
        return self.processes[-1]

    def start(self, script, *ros_arguments, env=None, namespace="", **parameters):
        assignments = [word for name, value in parameters.items() for word in ("-p", f"{name}:={value}")]
        arguments = [
            "--ros-args",
            "-r",
            f"__ns:={self.namespace}/{namespace}".rstrip("/"),
            *ros_arguments,
            *assignments,
        ]
        return self.run([SCRIPTS / script, *arguments], env=env, cwd=self._folder)

    def listen(self, topic, kind=Image, qos=100):
        received = []
        self.node.create_subscription(kind, topic, received.append, qos)
        return received

    def camera(self, topic="camera/image_raw", kind=Image, **qos):
        return self.node.create_publisher(kind, topic, QoSProfile(depth=10, **qos))

    def diagnostics(self):
        """The reports of this namespace's nodes, each with its values as attributes."""
        reports = []

        def receive(array):
            for status in array.status:
                if status.name.startswith(self.namespace + "/"):
                    values = {entry.key: entry.value for entry in status.values}
                    reports.append(SimpleNamespace(level=status.level, message=status.message, **values))

        self.node.create_subscription(DiagnosticArray, "/diagnostics", receive, 100)
        return reports

    def call(self, kind, service, **request):
        client = self.node.create_client(kind, service)
        self.wait_until(client.service_is_ready)
        # A reply is lost if the server has not yet found the client.
        self.spin_for(0.2)
        reply = client.call_async(kind.Request(**request))
        self.wait_until(reply.done)
        return reply.result()

    def set(self, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, "enhance_node/set_parameters", parameters=parameters).results[0]

    def spin_for(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def wait_until(self, condition, meanwhile=None):
        deadline = time.monotonic() + TIMEOUT_S
        while not condition():
            assert time.monotonic() < deadline, "timed out\n" + "\n".join(process.log for process in self.processes)
            if meanwhile:
                meanwhile()
                self.spin_for(0.03)
            else:
                self._executor.spin_once(timeout_sec=0.1)

    def exchange(self, camera, image, received):
        """Send a frame until its answer comes, since what is sent before discovery ends is lost."""

        def answers():
            return [answer for answer in received if answer.header == image.header]

        self.wait_until(answers, lambda: camera.publish(image))
        return answers()[0]

    def send_once(self, camera, image, received):
        """For a camera and a subscriber that the node is known to have found."""
        before = len(received)
        camera.publish(image)
        self.wait_until(lambda: any(answer.header == image.header for answer in received[before:]))
        return received[-1]
