"""One message, laid out for a width."""

from itertools import islice
from typing import NamedTuple

from leat_tui.model import clock
from leat_tui.model.record import Record
from leat_tui.render.emphasis import emphasise, first_match, mark_matches
from leat_tui.render.lines import Line, Piece, breaks, fit, slices, width_of, wrap
from leat_tui.render.palette import author_style
from leat_tui.render.plain import full_text, labels
from leat_tui.render.safe import gist, safe, safe_line

# (characters, lines) shown of a message: folded, and unfolded. The inspector has all of it.
_FOLDED, _UNFOLDED = (3000, 16), (60_000, 2000)
_SEARCHED = 200_000
_WIDE = 88
_LABEL_STYLES = {"urgent": "error+bold", "high": "warning", "type": "accent", "tag": "muted", "mismatch": "error"}


class Look(NamedTuple):
    """What is the same for every message in a pane."""

    width: int
    roomy: bool = False
    utc: bool = False
    # Whether to say who each message went to, which one conversation doesn't need.
    routes: bool = True
    terms: tuple[str, ...] = ()
    fold_key: str = "Space"
    inspect_key: str = "v"


class MessageContext(NamedTuple):
    """What is known of a message beyond its own record."""

    time: float | None
    at: float
    to: str
    my_names: tuple[str, ...] = ()
    bus: str = ""
    # The author and words of the message answered.
    parent: tuple[str, str] | None = None
    # `parent` is only what was said just before.
    merely_before: bool = False
    remarks: tuple[Piece, ...] = ()
    unfolded: bool = False


class MessageRow(NamedTuple):
    lead: Line
    body: Line
    # Where `body` starts in the block's text.
    start: int
    trail: tuple[Piece, ...] = ()
    role: str = ""


class Block(NamedTuple):
    text: str
    rows: list[MessageRow]


def lay_out(record: Record, context: MessageContext, look: Look) -> Block:
    lead, margin, rows = _heading(record, context, look)
    room = look.width - width_of(margin)
    if context.parent:
        author, words = context.parent
        sign = "earlier: " if context.merely_before else "↳ "
        quote = [(sign, "muted"), (safe_line(author, 40), author_style(author)), (f" {gist(words)}", "muted")]
        if look.width - width_of(lead) < 20:
            rows, lead = [*rows, MessageRow(lead, [], 0)], margin
        rows, lead = (
            [
                *rows,
                MessageRow(
                    [*lead, *fit(quote, look.width - width_of(lead))],
                    [],
                    0,
                    role="" if context.merely_before else "parent",
                ),
            ],
            margin,
        )
    text, cut = _excerpt(record, context.unfolded, look.terms)
    most = (_UNFOLDED if context.unfolded else _FOLDED)[1]
    ranges = list(islice(breaks(text, look.width - width_of(lead), room), most + 1))
    pieces = emphasise(text, context.my_names) if record.type == "message" else [(text, "muted")]
    if look.terms:
        pieces = mark_matches(pieces, text, look.terms)
    for number, body in enumerate(slices(pieces, ranges[:most])):
        rows.append(MessageRow(margin if number else lead, body, ranges[number][0]))
    if cut or len(ranges) > most:
        how = f"{look.inspect_key} shows all" if context.unfolded else f"{look.fold_key} unfolds"
        size = len(full_text(record, len(record.text) + 1))
        more = f"⋯ {len(record.text):,} characters{' and a payload' * (size > len(record.text))} in all · {how}"
        rows.append(MessageRow([*margin, *fit([(more, "accent")], room)], [], len(text), role="fold"))
    if context.remarks:
        last = rows[-1]
        if width_of([*last.lead, *last.body, *context.remarks]) + 2 <= look.width:
            rows[-1] = last._replace(trail=(("  ", "text"), *context.remarks))
        else:
            rows += [MessageRow([*margin, *line], [], len(text)) for line in wrap(context.remarks, room)]
    if look.roomy:
        rows.append(MessageRow([], [], len(text), role="gap"))
    return Block(text, rows)


def _excerpt(record: Record, unfolded: bool, terms: tuple[str, ...]) -> tuple[str, bool]:
    """Cut before anything costly is done. If a search matched further on, show that part."""
    limit, start = (_UNFOLDED if unfolded else _FOLDED)[0], 0
    searching = bool(terms) and not unfolded
    text = full_text(record, _SEARCHED if searching else limit + 1)
    found = (first_match(text, terms) or 0) if searching else 0
    if found > 400 or text.count("\n", 0, found) > 6:
        start = max(text.rfind("\n", 0, found) + 1, found - 200)
    shown = ("⋯ " if start else "") + safe(text[start : start + limit]).expandtabs(4)
    return shown, bool(start) or len(text) > limit


def _heading(record: Record, context: MessageContext, look: Look) -> tuple[Line, Line, list[MessageRow]]:
    """What leads the first line of text, what leads the others, and any rows above them."""
    when: Line = [(f"{clock.shown(context.at if context.time is None else context.time, look.utc):%H:%M} ", "muted")]
    route: Line = [(safe_line(record.sender, 128), author_style(record.sender))]
    if look.routes and context.to:
        to_me = not set(context.my_names).isdisjoint(context.to[:4000].split(", "))
        style = "warning+bold" if to_me else "accent" if record.chan else "text"
        route += [(" ⇒ " if to_me else " → ", "muted"), (safe_line(context.to, 400), style)]
    marks: Line = [(f"{safe_line(context.bus, 30)}: ", "muted+italic")] if context.bus else []
    if context.time is not None and abs(context.time - context.at) > clock.HOUR:
        marks.append((f"(dated {clock.full(context.time, look.utc)}) ", "muted"))
    if record.reply_to and not context.parent:
        marks.append(("↳ reply ", "muted"))
    marks += [(f"{words} ", _LABEL_STYLES.get(kind, "muted")) for kind, words in labels(record, context.time)]
    margin: Line = [(" " * 6, "text")]
    head = [*when, *route, ("  ", "text"), *marks]
    if look.width >= _WIDE and not look.roomy:
        column = 27 if look.routes else 15
        margin = [(" " * (6 + column), "text"), (" │ ", "muted")]
        if width_of(route) <= column:
            head = [*when, (" " * (column - width_of(route)), "text"), *route, (" │ ", "muted"), *marks]
        elif width_of(marks) < look.width - width_of(margin) - 20:
            return [*margin, *marks], margin, [MessageRow(line, [], 0) for line in wrap([*when, *route], look.width, 6)]
    left = look.width - width_of(head)
    # In a narrow pane, a message that needs a second line reads better starting on it.
    flows = len(record.text) <= left or left >= 40
    if flows and left >= 8 and not look.roomy:
        return head, margin, []
    return margin, margin, [MessageRow(line, [], 0) for line in wrap(head, look.width, 6)]
