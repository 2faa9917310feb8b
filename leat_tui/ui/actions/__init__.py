"""What keys and the palette do. `settings/keymap.py` has the table that names each function here."""
