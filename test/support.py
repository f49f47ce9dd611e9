"""Helpers for the tests."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile
from sensor_msgs.msg import Image

CHECKOUT = Path(__file__).resolve().parents[1]
SCRIPTS = Path(sys.executable).parent
# Only a failing test waits this long.
PATIENCE = 30


def retinex(*arguments):
    return subprocess.run([SCRIPTS / "retinex", *map(str, arguments)], capture_output=True, text=True, timeout=300)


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


class Process:
    def __init__(self, command, log_path, **options):
        self._log_path = log_path
        with log_path.open("w") as log:
            self.popen = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True, **options)

    @property
    def log(self):
        return self._log_path.read_text()

    def wait(self):
        return self.popen.wait(PATIENCE)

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

    def start(self, script, *ros_arguments, env=None, **parameters):
        assignments = [word for name, value in parameters.items() for word in ("-p", f"{name}:={value}")]
        arguments = ["--ros-args", "-r", f"__ns:={self.namespace}", *ros_arguments, *assignments]
        return self.run([SCRIPTS / script, *arguments], env=env, cwd=self._folder)

    def listen(self, topic):
        received = []
        self.node.create_subscription(Image, topic, received.append, 100)
        return received

    def camera(self, topic="camera/image_raw", **qos):
        return self.node.create_publisher(Image, topic, QoSProfile(depth=10, **qos))

    def wait_until(self, condition, meanwhile=lambda: None):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, "timed out\n" + "\n".join(process.log for process in self.processes)
            meanwhile()
            self._executor.spin_once(timeout_sec=0.1)

    def exchange(self, camera, image, received):
        """Send a frame until its answer comes, since what is sent before discovery ends is lost."""

        def answers():
            return [answer for answer in received if answer.header == image.header]

        self.wait_until(answers, lambda: camera.publish(image))
        return answers()[0]
