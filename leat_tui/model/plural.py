"""A count with its noun."""


def counted(count: int, noun: str) -> str:
    """Such as "1 message" or "2 messages"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"
