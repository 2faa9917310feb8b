"""leat: a git repository with one JSONL lane for each author."""
