"""The status line: progress, counts by grade, pace, and the jobs that are running."""

import numpy as np
from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtWidgets import QHBoxLayout, QLabel, QProgressBar, QSizePolicy, QWidget

from lensfind_app.finder.commands import toggle_rejected
from lensfind_app.session.jobs import Job
from lensfind_app.session.session import Session
from lensfind_app.widgets import controls, theme
from lensfind_core.display.marks import GRADE_COLOURS
from lensfind_core.errors import with_options
from lensfind_core.review import marks
from lensfind_core.review.findings import ANALYSES

KEYS = "0–4 grade    Space next page    S subtract the galaxy    + zoom    Enter loupe    Ctrl+Z undo    ? all keys"
MESSAGE_MS = 8000


class StatusLine(QWidget):
    """Its middle shows the last message for a while, and otherwise the main keys."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.progress, self.counts = theme.label(), QLabel()
        self.message = theme.label(KEYS, colour=theme.QUIET, scale=0.9, wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.message.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.job, self._bar = theme.label(), QProgressBar()
        self._bar.setFixedSize(110, 8)
        self._bar.setTextVisible(False)
        self.cancel = controls.button("Cancel", self._cancel)
        self.rejected = controls.button("", lambda: toggle_rejected(session))
        self.rejected.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        two_lines = 2 * self.message.fontMetrics().lineSpacing()
        self.setFixedHeight(max(self.cancel.sizeHint().height() + 6, two_lines))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(10, 0, 10, 0)
        layout.setSpacing(16)
        for widget in (
            self.progress,
            self.counts,
            self.rejected,
            self.message,
            self.job,
            self._bar,
            self.cancel,
        ):
            layout.addWidget(widget, widget is self.message)
        self._fade, self._tick = QTimer(self), QTimer(self)
        self._fade.setSingleShot(True)
        self._fade.timeout.connect(lambda: self.message.setText(KEYS))
        self._tick.timeout.connect(self._show_job)
        session.said.connect(self.say)
        session.marks_changed.connect(self._show_counts)
        session.page_changed.connect(self._show_counts)
        session.settings_changed.connect(self._show_counts)
        session.jobs.changed.connect(self._show_job)
        self._show_counts()
        self._show_job()

    def say(self, text: str) -> None:
        """Show a message."""
        self.message.setText(with_options(text))
        self._fade.start(MESSAGE_MS)

    def _show_counts(self) -> None:
        review, grading = self._session.review, self._session.grading
        met = np.flatnonzero(
            review.marks != marks.UNSEEN
        )  # so that all else is quick in a large survey
        counts, name = marks.counts(review.marks[met]), review.settings.pass_name
        if name and name in review.settings.counted_passes:
            name += " (grades stand)" if review.settings.earlier_grades_stand else " (no key is 0)"
        shown, total = grading.arrangement.count, len(review.marks)
        seen = np.count_nonzero(
            (review.marks[met] >= marks.PASSED) & grading.arrangement.shown[met]
        )
        selection = f" ({total:,} in all)" if shown < total else ""
        self.rejected.setVisible(review.findings.can_reject)
        if review.findings.can_reject:
            only, count = (
                review.settings.order.rejected == "only",
                np.count_nonzero(review.rejected),
            )
            self.rejected.setText(f"{count:,} rejected: {'back to the rest' if only else 'show'}")
        pace = f"   {grading.objects_an_hour:,.0f} an hour" if grading.objects_an_hour else ""
        self.progress.setText(
            f"{name}   Page {review.pages.index + 1}   {seen:,} of {shown:,} seen{selection}{pace}".lstrip()
        )
        parts = [(GRADE_COLOURS[g], f"<b>{g}:</b> {counts[g]:,}") for g in reversed(marks.GRADES)]
        parts.append((theme.QUIET, f"passed {counts[marks.PASSED]:,}"))
        if counts[marks.UNREADABLE]:
            parts.append((theme.ALARM, f"unreadable {counts[marks.UNREADABLE]:,}"))
        self.counts.setText(
            "&nbsp;&nbsp;&nbsp;".join(f'<font color="{c}">{t}</font>' for c, t in parts)
        )

    def _newest_job(self) -> Job | None:
        return next(
            (j for j in self._session.jobs.running[::-1] if not (j.quiet or j.cancelled)), None
        )

    def _cancel(self) -> None:
        if job := self._newest_job():
            job.cancel()
            self.say(
                "Cancelled. The results so far are kept."
                if job.latest.stage in [analysis.stage for analysis in ANALYSES.values()]
                else "Cancelled."
            )
            self._show_job()

    def _show_job(self) -> None:
        job = self._newest_job()
        for widget in (self.job, self._bar, self.cancel):
            widget.setVisible(job is not None)
        if job is None:
            self._tick.stop()
            return
        now, left = job.latest, job.seconds_left
        wait = (
            ""
            if left is None
            else f", {left / 60:.0f} min left"
            if left > 90
            else f", {left:.0f} s left"
        )
        self.job.setText(now.stage + wait)
        self._bar.setRange(0, max(now.total, 1))
        self._bar.setValue(now.done)
        self._tick.start(250)
