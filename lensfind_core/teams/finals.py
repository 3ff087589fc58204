"""Taking other teams' final grades and notes into a team's review."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from lensfind_core.identity.roster import Roster
from lensfind_core.review.ballots import GRADE, Ballot
from lensfind_core.review.counting import joined_notes, standing
from lensfind_core.review.file import ReviewFile
from lensfind_core.review.history import ORDINARY, History, Slot, Value
from lensfind_core.review.notes import FIELDS
from lensfind_core.review.own_ballots import TIME_US, own_ballots
from lensfind_core.review.settings import Settings
from lensfind_core.teams.union import refusal


def adopt_finals(file: ReviewFile, ballots: Sequence[Ballot], roster: Roster) -> None:
    """Write what stands of the final ``ballots`` into the review's own log.

    Each statement keeps its time, which is its name. So a later key in this review replaces it,
    here and wherever this review is merged.
    """
    if not (finals := [one for one in ballots if one.kind == "final"]):
        return
    finals, history = [*finals, *own_ballots(file)], History(file.db)
    events = f"SELECT field, object, {TIME_US} FROM events WHERE showing = ?"
    logged = set(file.db.execute(events, (ORDINARY,)))
    passes = Settings.from_json(file.get("settings", {})).counted_passes
    new: dict[int, dict[Slot, Value]] = defaultdict(dict)  # by time
    for field in (GRADE, *FIELDS):
        found = standing(finals, field)
        if field != GRADE:
            values = joined_notes(found.given(), field, None)
        elif conflict := next(found.given().conflicts(), None):
            raise refusal(conflict, roster)
        else:
            values = {key: int(grade) for key, _, _, grade in found.given().rows.tolist()}
        for key, time_us in np.column_stack([found.rows["object"], found.rows["time_us"]]).tolist():
            if (field, key, time_us) not in logged:
                slots = (Slot(key, name, ORDINARY, field) for name in passes)
                new[time_us] |= {
                    slot: values.get(key)
                    for slot in slots
                    if not slot.pass_name or slot in history.values
                }
    for time_us, slots_then in sorted(new.items()):
        history.adopt(slots_then, time_us / 1e6)
