"""Who is behind, and whose votes a merge has changed."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from lensfind_core.evaluation.exhibits import Tally
from lensfind_core.review.counting import Count, same_grader
from lensfind_core.review.poll import MAX_LISTED, Poll
from lensfind_core.review.team import TeamVotes


def behind(team: TeamVotes) -> Tally:
    """Return the graders with most still to grade, of what they were dealt.

    Where nothing was dealt, every object with a vote counts as everybody's.
    """
    due: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0])  # to grade, of so many, not sent
    dealt = [(g.name, one) for g in team.graders for one in g.inputs if one.first.dealt]
    for name, one in dealt:
        due[name][0] += len(one.hand.difference(one.votes.rows["object"].tolist()))
        due[name][1] += len(one.hand)
    sent = {(one.first.dealt, same_grader(one.first.grader)) for _, one in dealt}
    for deal in team.deals:
        for name, count in deal["hands"].items():
            if (deal["time"], same_grader(name)) not in sent:
                due[name] = [number + count for number in due[name]]
    if not dealt and len((poll := team.poll()).voters) <= MAX_LISTED:
        voted = int(np.count_nonzero(poll.counts))
        due |= {one.name: [voted - len(one.grades), voted, 0] for one in poll.voters}
    worst = sorted(due.items(), key=lambda item: -item[1][0])[:MAX_LISTED]
    rows = [
        [name, f"{left:,}", f"{of:,}", "a file has not come back" * bool(unsent)]
        for name, (left, of, unsent) in worst
        if left
    ]
    return Tally("Behind", ["Grader", "Still to grade", "Of", ""], rows)


def changed_votes(before: Count, after: Poll) -> Iterator[str]:
    """Yield a note for each grader whose earlier votes no longer all stand."""
    now = {one.name: one for one in after.voters}
    for old in before.voters():
        new = now.get(old.name, old._replace(objects=old.objects[:0]))
        kept, here, there = np.intersect1d(old.objects, new.objects, True, return_indices=True)
        other, gone = (
            np.count_nonzero(old.grades[here] != new.grades[there]),
            len(old.objects) - len(kept),
        )
        if other or gone:
            yield f"Of {old.name}'s votes, {other:,} have changed and {gone:,} are withdrawn."
