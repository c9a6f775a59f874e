"""A namespace holds one graph."""

import hashlib
import os
import socket
import time
from collections.abc import Iterable

from nac_control.errors import InputError

PATIENCE = 2.0  # s for a node that is on its way out
NEWCOMER = 30.0  # s of age, up to which a node gives way to an older one on another host


def domain() -> int:
    text = os.environ.get("ROS_DOMAIN_ID", "").strip()
    return int(text) if text.isdigit() else 0


def taken(namespace: str, node: str) -> InputError:
    return InputError(
        f"the namespace /{namespace} already has a {node}. End that run (`nac status` describes it), or give "
        f"this one another, as in `--namespace {namespace}_2` or `namespace:={namespace}_2`"
    )


def check_free(namespace: str, nodes: Iterable[str]) -> None:
    deadline = time.monotonic() + PATIENCE
    for node in nodes:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as probe:
            while not probe.connect_ex(_address(namespace, node)):
                if time.monotonic() > deadline:
                    raise taken(namespace, node)
                time.sleep(0.05)


def claim(namespace: str, node: str) -> socket.socket:
    """Holds a node's place on this host until the socket closes, which a kill does too."""
    check_free(namespace, [node])
    place = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    try:
        place.bind(_address(namespace, node))
    except OSError:
        place.close()
        raise taken(namespace, node) from None
    return place


def _address(namespace: str, node: str) -> str:
    """An abstract one, which is shared as far as the loopback interface is."""
    return "\0nac_control/" + hashlib.sha256(f"{domain()}/{namespace}/{node}".encode()).hexdigest()
