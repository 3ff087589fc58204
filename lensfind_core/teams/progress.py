"""Who is behind."""

from collections import defaultdict

import numpy as np

from lensfind_core.evaluation.exhibits import Tally
from lensfind_core.review.poll import MAX_LISTED
from lensfind_core.review.team import TeamVotes
from lensfind_core.teams.pooling import same_grader


def behind(team: TeamVotes) -> Tally:
    """Return the graders with most still to grade, of what they were dealt.

    Where nothing was dealt, every object with a vote counts as everybody's.
    """
    due: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0])  # to grade, of so many, not sent
    dealt = [ballot for ballot in team.ballots if ballot.dealt]
    for ballot in dealt:
        due[ballot.grader][0] += int(np.count_nonzero(~(ballot.grades >= 0)))
        due[ballot.grader][1] += len(ballot.grades)
    sent = {(ballot.dealt, same_grader(ballot.grader)) for ballot in dealt}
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
