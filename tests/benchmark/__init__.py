"""The benchmark: `python -m tests.benchmark --help`. It holds no tests."""
