"""The baseline: a grid viewer as it is usually written, with astropy, labels and a CSV file."""

import csv
import sys
from pathlib import Path

import numpy as np
from astropy.io import fits
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QImage, QPixmap
from PyQt6.QtWidgets import QApplication, QGridLayout, QLabel, QWidget
from scipy.ndimage import gaussian_filter


class PlainViewer(QWidget):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.page = folder, 0
        self.grades = {path.name[:-7]: 0 for path in sorted(folder.glob("*_r.fits"))}
        self.labels, layout = [QLabel() for _ in range(32)], QGridLayout(self)
        for at, label in enumerate(self.labels):
            layout.addWidget(label, at // 8, at % 8)
        self.draw()

    def draw(self, step=0, burnout=1.0):
        self.page += step
        for label, name in zip(self.labels, list(self.grades)[32 * self.page :], strict=False):
            channels = []
            for band in "irg":
                plane = fits.getdata(self.folder / f"{name}_{band}.fits").astype(float)
                sky = np.median(plane)
                noise, plane = (
                    1.48 * np.median(np.abs(plane - sky)),
                    gaussian_filter(plane - sky, 1),
                )
                level = burnout * max(np.percentile(plane[33:68, 33:68], 97), 10 * noise)
                channels.append(255 * np.sqrt(np.clip(plane[::-1] / level, 0, 1)))
            data = np.dstack(channels).astype(np.uint8).tobytes()
            image = QImage(data, 101, 101, 303, QImage.Format.Format_RGB888)
            label.setPixmap(
                QPixmap.fromImage(image).scaledToWidth(
                    180, Qt.TransformationMode.SmoothTransformation
                )
            )
        self.repaint()

    def grade(self):
        with open(self.folder.parent / "grades.csv", "w") as file:
            csv.writer(file).writerows(self.grades.items())
        self.labels[0].repaint()


if __name__ == "__main__":
    app = QApplication([])
    viewer = PlainViewer(Path(sys.argv[1]))
    viewer.show()
    while not viewer.windowHandle().isExposed():
        app.processEvents()
    viewer.repaint()
    print("painted", flush=True)
