"""The operating system. Every call that is particular to POSIX is made in this package."""
