"""The entry point: picks a command or the screen, and turns every failure into one line and an exit code."""

import gc
import importlib
import io
import os
import sys

from leat_tui.errors import IndexDamaged, LeatError, cause


def main(argv: list[str]) -> int:
    from leat_tui.cli.arguments import parse
    from leat_tui.cli.output import abandon, printed, warn
    from leat_tui.system import log

    try:
        options = parse(argv)
        if options.debug:
            os.environ[log.DEBUG_VARIABLE] = "1"
        module, _, function = options.handler.partition(".")
        command = getattr(importlib.import_module(f"leat_tui.cli.{module}"), function)
        try:
            code: int | None = command(options)
        except IndexDamaged:
            if printed():
                raise IndexDamaged("the index was damaged and has been dropped: run this again") from None
            warn("the index was damaged, and is being rebuilt from the bus")
            code = command(options)
        sys.stdout.flush()
        return code or 0
    except BrokenPipeError:
        abandon(sys.stdout)
        return 1
    except (LeatError, OSError) as error:
        warn(cause(error))
        log.debug(f"the command ended with {type(error).__name__}")
        try:
            sys.stdout.flush()
        except OSError:
            abandon(sys.stdout)
        return error.exit_code if isinstance(error, LeatError) else 1
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        warn(log.failure("running a command", error))
        return 1


def run() -> None:
    # Imports and indexing make many objects and little garbage.
    gc.set_threshold(50_000, 20, 100)
    from leat_tui.system import log

    log.catch_uncaught()
    # A stream that was closed by the caller, as with `>&-`.
    sys.stdout, sys.stderr = (stream or open(os.devnull, "w") for stream in (sys.stdout, sys.stderr))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    sys.exit(main(sys.argv[1:]))
