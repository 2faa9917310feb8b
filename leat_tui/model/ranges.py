"""Sets of whole numbers, kept as sorted ranges that include both ends."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable

Ranges = tuple[tuple[int, int], ...]


def merged(ranges: Iterable[tuple[int, int]]) -> Ranges:
    found: list[tuple[int, int]] = []
    for low, high in sorted(one for one in ranges if one[0] <= one[1]):
        if found and low <= found[-1][1] + 1:
            found[-1] = (found[-1][0], max(high, found[-1][1]))
        else:
            found.append((low, high))
    return tuple(found)


def without(ranges: Ranges, numbers: Iterable[int]) -> Ranges:
    taken, found = sorted(numbers) if ranges else [], []
    for low, high in ranges:
        for number in taken[bisect_left(taken, low) : bisect_right(taken, high)]:
            found.append((low, number - 1))
            low = number + 1
        found.append((low, high))
    return merged(found)
