"""Leaving the branch to the agents now and then.

An agent gives up after losing six races, and its `pull --rebase` and `push` take several times as long
as our push. A script that publishes in a loop would win every race.
"""

import time

_BURST = 3
# Room for the agent to finish the try that it lost, and to make one more.
_PUSHES_IN_A_REST = 10
_SHORTEST_REST, _LONGEST_REST = 0.3, 5.0


class Pacer:
    def __init__(self) -> None:
        self._burst: list[float] = []
        self._rested_at = 0.0

    def wait(self) -> None:
        if len(self._burst) >= _BURST:
            time.sleep(max(0, self._rested_at - time.monotonic()))

    def pushed(self, began: float) -> None:
        now = time.monotonic()
        if began >= self._rested_at:
            self._burst.clear()
        self._burst.append(now - began)
        self._rested_at = now + min(_LONGEST_REST, max(_SHORTEST_REST, _PUSHES_IN_A_REST * max(self._burst)))
