from leat_tui.cli.main import run

run()
