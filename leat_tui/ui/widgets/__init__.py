"""The Textual widgets. Each draws only its visible lines."""
