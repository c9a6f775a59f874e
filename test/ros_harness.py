"""Real ROS for tests: a private domain on loopback, processes that are always cleaned up, a probe node.

def test_something(ros):
    states = ros.listen("/nac/joint_states", JointState)
    run = ros.nac("run", episodes=3)
    wait_until(lambda: states)
    assert run.finish() == 0
"""

import contextlib
import fcntl
import math
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil
import pytest

DOMAINS = range(40, 100)
PATIENCE = 120.0  # s; generous, for a loaded machine that may have kernels to compile
RETRY = 15.0  # s


def wait_until(condition, patience=PATIENCE, explain=lambda: ""):
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not so after {patience} s\n{explain()}"
        time.sleep(0.02)
    return result


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Started(subprocess.Popen):
    """A command in a process group of its own, as a shell would start it, with its output in a file."""

    def __init__(self, command, log, environment):
        self._log, self._family = log, set()
        with log.open("wb") as output:
            super().__init__(
                [str(word) for word in command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=environment,
                start_new_session=True,
            )

    @property
    def output(self):
        return self._log.read_text()

    def family(self):
        """The living among all the descendants that it has been seen to have."""
        if self.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                self._family.update(psutil.Process(self.pid).children(recursive=True))
        return [process for process in self._family if is_alive(process)]

    def member(self, name):
        """The descendant with `name` in its command line, once there is one."""

        def find():
            with contextlib.suppress(psutil.Error):
                return [process for process in self.family() if name in " ".join(process.cmdline())]

        return self.until(find)[0]

    def until(self, condition):
        def met():
            ended, result = self.poll() is not None, condition()
            assert result or not ended, f"it has exited with {self.returncode}\n{self.output}"
            return result

        return wait_until(met, explain=lambda: self.output)

    def says(self, text, times=1):
        self.until(lambda: self.output.count(text) >= times)
        self.family()

    def finish(self):
        """Its exit code, once it and all its descendants have ended without a traceback."""
        wait_until(lambda: not self.family() and self.poll() is not None, explain=lambda: self.output)
        assert "Traceback" not in self.output, self.output
        return self.returncode

    def destroy(self):
        for process in self.family():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self.kill()
        self.wait()


class Ros:
    def __init__(self, domain, folder):
        self.domain, self.folder = domain, folder
        self.environment = os.environ | {
            "ROS_DOMAIN_ID": str(domain),
            "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
            "ROS_HOME": str(folder / "ros"),
        }
        self.cleanup = contextlib.ExitStack()
        self._count, self._node, self._clients = 0, None, {}

    def start(self, *command):
        self._count += 1
        started = Started(command, self.folder / f"output-{self._count}.txt", self.environment)
        self.cleanup.callback(started.destroy)
        return started

    def nac(self, *words, **settings):
        flags = [f"--{name}={value}" for name, value in settings.items()]
        return self.start(sys.executable, "-m", "nac_control", *words, *flags)

    def executable(self, name, *ros_arguments):
        return self.start(sys.executable, "-m", "nac_control.ros.main", name, "--ros-args", *ros_arguments)

    @property
    def node(self):
        """A node in the test's own process, spinning on a thread."""
        if self._node is None:
            import rclpy
            from rclpy.executors import SingleThreadedExecutor
            from rclpy.signals import SignalHandlerOptions

            from nac_control.ros.processes.transport import prepare_transport

            context = rclpy.Context()
            rclpy.init(
                args=[],
                context=context,
                domain_id=self.domain,
                signal_handler_options=SignalHandlerOptions.NO,
            )
            # With ROS's defaults it would often be found 3 s late, as the stand-in's driver is.
            variables = set(os.environ)
            prepare_transport()
            self._node = rclpy.create_node("probe", context=context, start_parameter_services=False)
            for name in set(os.environ) - variables:
                del os.environ[name]
            executor, stop = SingleThreadedExecutor(context=context), threading.Event()
            executor.add_node(self._node)

            def spin():
                while not stop.is_set():
                    executor.spin_once(timeout_sec=0.05)

            thread = threading.Thread(target=spin)
            thread.start()
            for undo in (context.shutdown, self._node.destroy_node, thread.join, stop.set):
                self.cleanup.callback(undo)
        return self._node

    def listen(self, topic, kind, qos=1000):
        """A list that grows with each message."""
        messages = []
        self.node.create_subscription(kind, topic, lambda message: messages.append(message), qos)
        return messages

    def publisher(self, topic, kind, qos=10):
        """Returns once someone listens."""
        publisher = self.node.create_publisher(kind, topic, qos)
        wait_until(publisher.get_subscription_count)
        return publisher

    def call(self, service, kind, **fields):
        """Asks again after a long silence, since an answer is lost if it comes before the client is known."""
        client, answers, asked = self.client(service, kind), [], -math.inf

        def answered():
            nonlocal asked
            if time.monotonic() > asked + RETRY and client.service_is_ready():
                asked = time.monotonic()
                answers.append(client.call_async(kind.Request(**fields)))
            return [answer.result() for answer in answers if answer.done()]

        return wait_until(answered)[0]

    def client(self, service, kind):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
        return self._clients[service]


@contextlib.contextmanager
def free_domain():
    """A domain that no other test on this machine holds."""
    for domain in random.SystemRandom().sample(DOMAINS, len(DOMAINS)):
        with Path(tempfile.gettempdir(), f"nac-test-domain-{os.getuid()}-{domain}").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield domain
            return
    raise RuntimeError("every test domain is taken")


@pytest.fixture
def ros(tmp_path):
    with free_domain() as domain:
        harness = Ros(domain, tmp_path)
        with harness.cleanup:
            yield harness
