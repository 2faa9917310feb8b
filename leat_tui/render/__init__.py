"""Untrusted text to safe text and styled lines."""
