"""Laying out a text as a message."""

from leat_tui.model.record import Record
from leat_tui.render.lines import plain
from leat_tui.render.message import Look, MessageContext, lay_out


def message(text, **fields):
    return Record("", "message", "a", "b", "", "", "", 0, text, **fields)


def block_of(text, width=80, terms=(), **context):
    record = message(text) if isinstance(text, str) else text
    return lay_out(record, MessageContext(0, 0, "b", **context), Look(width, utc=True, terms=terms))


def whole_row(row):
    return [*row.lead, *row.body, *row.trail]


def picture(text, width=80, **options):
    return [plain(whole_row(row)).rstrip() for row in block_of(text, width, **options).rows]
