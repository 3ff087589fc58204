"""Where the loupe's pictures go, so that they cover as much of it as they can."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise

from PyQt6.QtCore import QRect, QSize

STRIP_SHARES = 0.2, 0.36  # of the height: the least and the most for the finder's row
LEAST_STRIP_LINES = 6  # of text: in a lower row, pictures would lose their captions


def sky_rooms(space: QSize, count: int, aspect: float, caption_pix: int) -> list[QRect]:
    """Return one large room and, beside or below it, ``count - 1`` small ones, from the top left.

    ``aspect`` is a picture's width over its height. Each room is higher by ``caption_pix``.
    """
    width, height, small = space.width(), space.height(), count - 1

    def room(left: float, top: float, side: float) -> QRect:
        return QRect(round(left), round(top), round(side * aspect), round(side + caption_pix))

    def beside(rows: int) -> list[QRect]:
        columns, extra = math.ceil(small / rows), (rows - 1) * caption_pix
        side = min(height / rows - caption_pix, (width / aspect - extra) / (rows + columns))
        large = rows * side + extra
        places = (divmod(at, columns) for at in range(small))
        return [room(0, 0, large)] + [
            room((large + x * side) * aspect, y * (side + caption_pix), side) for y, x in places
        ]

    def below(columns: int) -> list[QRect]:
        rows = math.ceil(small / columns)
        side = min(width / aspect / columns, (height - (rows + 1) * caption_pix) / (rows + columns))
        large = columns * side
        places = (divmod(at, columns) for at in range(small))
        return [room(0, 0, large)] + [
            room(x * side * aspect, large + caption_pix + y * (side + caption_pix), side)
            for y, x in places
        ]

    choices = [way(n) for way in (beside, below) for n in range(1, max(small, 1) + 1)]
    return max(choices, key=lambda rooms: sum(max(one.width(), 0) ** 2 for one in rooms))


def rooms_in(
    space: QSize, sky_count: int, aspect: float, finder_aspects: Sequence[float], caption_pix: int
) -> list[QRect]:
    """Return the rooms of the sky's pictures, and then of the finder's in a row below them.

    A line of ``caption_pix`` stays free above that row, for its title. A finder's picture with
    an aspect of 0 may have any shape.
    """
    width, height = space.width(), space.height()
    lowest = min(LEAST_STRIP_LINES * caption_pix, height // 2)
    least, most = (max(round(s * height), lowest) if finder_aspects else 0 for s in STRIP_SHARES)
    rooms = sky_rooms(QSize(width, height - least), sky_count, aspect, caption_pix)
    used_width, used_height = max(r.right() for r in rooms) + 1, max(r.bottom() for r in rooms) + 1
    strip = min(height - used_height, most)
    left, top = (width - used_width) // 2, (height - used_height - strip) // 2
    row = QRect(0, top + used_height + caption_pix, width, strip - caption_pix)
    rooms = [room.translated(left, top) for room in rooms]
    return rooms + _in_a_row(row, finder_aspects, caption_pix)


def _in_a_row(row: QRect, aspects: Sequence[float], caption_pix: int) -> list[QRect]:
    """Share a row: pictures with a shape take what they need, and the others the rest."""
    fair = row.width() // max(len(aspects), 1)
    needed = [min(round(aspect * (row.height() - caption_pix)), fair) for aspect in aspects]
    rest = (row.width() - sum(needed)) // max(needed.count(0), 1)
    edges = accumulate((width or rest for width in needed), initial=row.left())
    return [QRect(left, row.top(), right - left, row.height()) for left, right in pairwise(edges)]
