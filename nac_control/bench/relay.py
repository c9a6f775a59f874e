"""The yardstick for the nodes' speed: plain rclpy processes that only pass the same messages on."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection
from typing import Any

import rclpy
from geometry_msgs.msg import WrenchStamped
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from nac_control.errors import RunError
from nac_control.processes import Child, exit_with
from nac_control.ros import wire

PATIENCE = 120.0  # s for processes to start, and compile their kernels


def _as_learner(state: JointState) -> WrenchStamped:
    request = WrenchStamped(header=state.header)
    request.wrench.force.x = 1.0
    return request


def _as_guard(request: WrenchStamped) -> Float64MultiArray:
    return Float64MultiArray(data=[request.wrench.force.x])


ROLES: dict[str, tuple[Any, ...]] = {
    "learner": (JointState, "joint_states", wire.SENSOR, _as_learner, WrenchStamped, wire.REQUESTS),
    "guard": (WrenchStamped, wire.REQUESTS, wire.NEWEST, _as_guard, Float64MultiArray, "commands"),
}


def serve(parent: Connection) -> None:
    namespace, role = parent.recv()
    exit_with(os.getppid())
    kind, topic, qos, convert, next_kind, next_topic = ROLES[role]
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(f"bare_{role}", namespace=namespace)
    publisher = node.create_publisher(next_kind, next_topic, wire.NEWEST)
    node.create_subscription(kind, topic, lambda message: publisher.publish(convert(message)), qos)
    rclpy.spin(node, SingleThreadedExecutor())


@contextmanager
def bare_relays(namespace: str) -> Iterator[None]:
    """Two processes that answer each of `namespace`'s joint_states with one of its commands."""
    with ExitStack() as stack:
        for role in ROLES:
            child = Child(serve)
            stack.callback(child.close, patience=0.0)
            child.pipe.send((namespace, role))
        yield


def relay_steps_per_second(namespace: str, seconds: float) -> float:
    """Round trips through the relays, with this process as a bare simulator."""
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node, executor = rclpy.create_node("bare_sim", namespace=namespace), SingleThreadedExecutor()
    states = node.create_publisher(JointState, "joint_states", wire.ALL)
    state = JointState(name=["cart", "pole"], position=[0.0, 0.0], velocity=[0.0, 0.0])
    steps = 0

    def step(_: Float64MultiArray) -> None:
        nonlocal steps
        steps += 1
        states.publish(state)

    node.create_subscription(Float64MultiArray, "commands", step, wire.ALL)
    executor.add_node(node)
    with bare_relays(namespace):
        deadline = time.monotonic() + PATIENCE
        while not steps:  # a state sent before discovery is lost; one is in flight from the first answer on
            if time.monotonic() > deadline:
                raise RunError("the bare relays never answered")
            states.publish(state)
            lost_at = time.monotonic() + 1.0
            while not steps and time.monotonic() < lost_at:
                executor.spin_once(timeout_sec=0.1)
        start = time.monotonic()
        while (elapsed := time.monotonic() - start) < seconds:
            executor.spin_once(timeout_sec=1.0)
    rclpy.shutdown()
    return steps / elapsed
