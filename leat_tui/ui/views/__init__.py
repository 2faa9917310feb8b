"""One class for each kind of view. `table.py` lists them, and `page.py` says what each one decides."""
