"""Plain data and the rules about it. No I/O."""
