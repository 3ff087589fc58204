"""What a session tells its widgets."""

from PyQt6.QtCore import QObject, pyqtSignal


class Signals(QObject):
    """Each says what a command has changed."""

    page_changed = pyqtSignal()  # other cutouts, or other pictures of them
    marks_changed = pyqtSignal()  # grades, results or the highlight
    settings_changed = pyqtSignal()
    said = pyqtSignal(str)
