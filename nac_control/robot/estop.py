"""The emergency stop, which outlives the guard and cannot be cleared while its button is down."""

import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from urllib.parse import quote

from nac_control.robot.wiring import DISCOVERY

SLOWEST_REPEAT = 2.5  # s; presses further apart are single ones
JITTER = 0.2  # s


def latch_file(domain: int, command_topic: str) -> Path:
    """One for each motor topic, whatever namespace or folder its next guard starts in."""
    home = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser()
    return home / "nac_control" / f"estop-{domain}-{quote(command_topic, safe='')}"


class Estop:
    def __init__(self, files: Sequence[Path], clock: Callable[[], float]) -> None:
        """The `files` exist while the stop is latched. A simulation has none."""
        self.trouble = ""
        """Why a stop would not outlive this process."""
        self._files, self._clock = files, clock
        self._last_press = self._held_until = -math.inf
        self._buttons = self._switches = self._switches_down = 0
        self._searching, self._all_found_at, self._all_heard_at = bool(files), clock() + DISCOVERY, -math.inf
        self.latched = any(map(os.path.exists, files))
        if not self.latched:
            self._on_disk(lambda file: TemporaryFile(dir=file.parent).close())

    @property
    def held(self) -> bool:
        return self._switches_down > 0 or self._clock() < self._held_until

    @property
    def awaited(self) -> bool:
        """Whether a rig's button may be down, and about to say so for the first or the second time."""
        return self._searching or self._clock() < self._all_heard_at

    def count(self, buttons: int, switches: int) -> None:
        """Take the number of publishers, and of those that are transient-local."""
        if self._searching:
            self._searching = self._clock() < self._all_found_at
            if buttons > self._buttons:
                self._await_press()
        self._buttons, self._switches = buttons, switches
        self._switches_down = min(self._switches_down, switches)

    def hear_switch(self, down: bool) -> None:
        """ROS does not say who sent a message, so each `false` answers one `true`."""
        self._switches_down = min(max(self._switches_down + (1 if down else -1), 0), max(self._switches, 1))

    def latch(self) -> None:
        if not self.latched:
            self.latched = True
            self._on_disk(Path.touch)

    def clear(self) -> None:
        self._last_press = -math.inf
        if self.latched:
            self.latched = False
            self._on_disk(lambda file: file.unlink(missing_ok=True))

    def hear_button(self, pressed: bool) -> None:
        """Take each message once. A button that repeats itself is down until it misses its turn."""
        now = self._clock()
        interval = now - self._last_press
        if not pressed:
            if self._buttons <= 1:  # or it may be another's
                self._held_until = self._all_heard_at = -math.inf
            return
        self._last_press = now
        if interval <= SLOWEST_REPEAT:
            self._held_until = max(self._held_until, now + 1.5 * interval + JITTER)
        self._await_press()

    def _await_press(self) -> None:
        if self._files:
            self._all_heard_at = self._clock() + SLOWEST_REPEAT + JITTER

    def _on_disk(self, change: Callable[[Path], None]) -> None:
        for file in self._files:
            try:
                file.parent.mkdir(parents=True, exist_ok=True)
                change(file)
            except OSError as error:
                self.trouble = f"an estop cannot be kept in {file.parent} ({error.strerror}); set ROS_HOME"
