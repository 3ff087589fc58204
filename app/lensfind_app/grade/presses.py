"""Telling what a key press meant, however late its events come.

Only presses from a keyboard, which have native codes, wait in a queue or repeat unflagged. Their
times are the window system's, perhaps on another machine, so they are compared only with each other.
"""

from PyQt6.QtCore import QObject, Qt, QTimer
from PyQt6.QtGui import QKeyEvent

REPEAT_GAP_MS = 2  # X11 repeats a key as a release and a press of one time; no finger is so quick
REPEAT_DELAY_MS = 100  # no keyboard repeats a key that has been down for less
PAUSE_MS = 250  # a key after a longer pause answers what was on the screen
DRAIN_MS = 3


def position_of(event: QKeyEvent) -> int:
    """Return the code of a key's place on the keyboard.

    On macOS every scan code is 0, and the virtual key gives the place. That of A is 0 too.
    """
    return event.nativeScanCode() or event.nativeVirtualKey()


class Presses(QObject):
    """Follows the keys, and says of the latest press whether it can be trusted."""

    def __init__(self, parent: QObject | None) -> None:
        super().__init__(parent)
        self.repeated = False  # it is a held key, though Qt does not say so
        self._from_keyboard = False
        self._pressed_ms: dict[int, int] = {}  # by position
        self._released_ms: dict[int, int] = {}
        self._turns_to_wait = 0
        self._blind = False
        self._drain = QTimer(self)
        self._drain.setTimerType(Qt.TimerType.PreciseTimer)
        self._drain.timeout.connect(self._count_turn)

    @property
    def draining(self) -> bool:
        """Whether keys from before the last new objects were painted may still be in the queue."""
        return self._turns_to_wait > 0

    @property
    def early(self) -> bool:
        """Whether it was made before the objects on the screen were painted."""
        return self._from_keyboard and self.draining

    @property
    def blind(self) -> bool:
        """Whether it was early and no mere typing ahead, and so was meant for other objects."""
        return self.early and self._blind

    def objects_painted(self) -> None:
        """Take every key that is waiting now for an early one."""
        # Between two ticks the event loop goes round once, and so delivers all that was waiting.
        self._turns_to_wait = 2
        self._drain.start(DRAIN_MS)

    def distrust_the_rest(self) -> None:
        """Take the early keys to come for blind ones."""
        self._blind = self.draining

    def press(self, event: QKeyEvent) -> None:
        """Take note of a press. Qt may offer the same one twice."""
        code, now = position_of(event), event.timestamp()
        self._from_keyboard = bool(code or event.nativeModifiers())
        self.repeated = (
            self._from_keyboard
            and not event.isAutoRepeat()
            and code in self._released_ms
            and 0 <= now - self._released_ms[code] <= REPEAT_GAP_MS
            and now - self._pressed_ms.get(code, 0) >= REPEAT_DELAY_MS
        )
        if self._from_keyboard and not (self.repeated or event.isAutoRepeat()):
            if now - max(self._pressed_ms.values(), default=now) > PAUSE_MS:
                self.distrust_the_rest()
            self._pressed_ms[code] = now

    def release(self, event: QKeyEvent) -> None:
        """Take note of a release."""
        self._released_ms[position_of(event)] = event.timestamp()

    def held_s(self, release: QKeyEvent) -> float | None:
        """Return how long a key was really down, if that is known."""
        since = self._pressed_ms.get(position_of(release))
        return None if since is None else (release.timestamp() - since) / 1000

    def _count_turn(self) -> None:
        self._turns_to_wait -= 1
        if not self._turns_to_wait:
            self._drain.stop()
            self._blind = False
