"""Every action and its keys. Help, the palette, the key reference and remapping all come from this table."""

import re
from typing import Any, NamedTuple

from leat_tui.settings.home import Home


class Action(NamedTuple):
    id: str
    keys: tuple[str, ...]
    title: str
    # Its module in `ui/actions/` and its function there, which takes the window and any words that follow.
    function: str
    group: str
    # Where its keys work: "anywhere", "view" (when not typing), or "composer".
    scope: str
    # What a bus must be able to do for the action to be offered.
    needs: str


def _group(group: str, scope: str, *rows: tuple[str, ...]) -> list[Action]:
    return [Action(row[0], tuple(row[1].split()), row[2], row[3], group, scope, "".join(row[4:])) for row in rows]


# Each row is: name, keys, title, function, and what a bus must be able to do, if anything.
ACTIONS = [
    *_group(
        "Anywhere", "anywhere",
        ("switcher", "ctrl+k", "Go to or start a conversation", "places.switcher"),
        ("palette", "ctrl+p", "Command palette", "settings.palette"),
        ("quit", "ctrl+q", "Quit", "settings.quit"),
        ("suspend", "ctrl+z", "Suspend, until the shell's fg", "terminal.suspend"),
    ),
    *_group(
        "Moving", "view",
        ("help", "? f1", "Help", "settings.help"),
        ("how_to_quit", "q", "Say how to quit", "settings.how_to_quit"),
        ("up", "k up", "Previous message", "moving.up"),
        ("down", "j down", "Next message", "moving.down"),
        ("page_up", "pageup ctrl+u", "Page up", "moving.page_up"),
        ("page_down", "pagedown ctrl+d", "Page down", "moving.page_down"),
        ("left", "left", "Left, in a picture", "moving.left"),
        ("right", "right", "Right, in a picture", "moving.right"),
        ("top", "home g", "First message", "moving.top"),
        ("bottom", "end G", "Newest message, and follow", "moving.bottom"),
        ("next_unread", "n", "Next unread conversation", "places.next_unread"),
        ("open", "enter", "Open what is selected", "places.open_selected"),
        ("cancel", "escape", "Clear the selection, or leave a search", "moving.cancel"),
        ("back", "[ backspace", "Back", "moving.back"),
        ("forward", "]", "Forward", "moving.forward"),
        ("all_traffic", "a", "All traffic", "places.open_view all"),
        ("focus_sidebar", "b", "Move to or from the sidebar", "moving.focus_sidebar"),
        ("toggle_sidebar", "\\ ctrl+b", "Show or hide the sidebar", "moving.toggle_sidebar"),
    ),
    *_group(
        "Messages", "view",
        ("compose", "i", "Write", "writing.compose"),
        ("reply", "r", "Reply; retry a refused message", "writing.reply"),
        ("saved_reply", "R", "Answer with a saved reply", "writing.saved_reply"),
        ("thread", "t", "Open the thread beside this pane", "messages.thread"),
        ("parent", "p", "Jump to the message answered", "messages.parent"),
        ("fold", "space", "Unfold or fold a long message", "messages.fold"),
        ("inspect", "v", "Inspect the whole record", "messages.inspect"),
        ("reader", "w", "Read the whole message at full width", "reading.reader"),
        ("pager", "", "Read the message in $PAGER", "reading.pager"),
        ("source", "#", "Show the message as written, or rendered", "reading.source"),
        ("message_menu", ".", "List what can be done with the message", "messages.menu"),
        ("copy", "y", "Copy the selection or message", "messages.copy"),
        ("copy_selected", "ctrl+c", "Copy what is selected, or say how to quit", "messages.copy_selected"),
        ("copy_part", "c", "Copy a code block, a link or the id", "reading.copy_part"),
        ("copy_command", "Y", "Copy the command that opens this message", "reading.copy_command"),
        ("record_command", "$", "Run my command on the record", "reading.record_command"),
        ("attachment", "o", "Preview the attachment", "messages.attachment", "attachments"),
        ("forward_message", "f", "Forward to another conversation or bus", "writing.forward_message"),
        ("broadcast", "W", "Write to several agents", "writing.broadcast"),
        ("edit", "e", "Edit an unsent message", "unsent.edit"),
        ("discard", "delete", "Discard an unsent message", "unsent.discard"),
        ("mark_read", "m", "Mark this conversation read", "messages.mark_read"),
        ("mark_all_read", "M", "Mark everything read", "messages.mark_all_read"),
        ("mark_unread", "U", "Mark unread from here", "messages.mark_unread"),
    ),
    *_group(
        "Composer", "composer",
        ("send", "enter", "Send", "writing.send"),
        ("newline", "ctrl+j alt+enter shift+enter", "New line", "composing.newline"),
        ("complete", "tab", "Complete a name or channel", "composing.complete"),
        ("leave", "escape", "Leave, keeping the draft", "composing.leave"),
        ("editor", "ctrl+g", "Write in $EDITOR", "composing.editor"),
        ("recipient", "ctrl+o", "Change the recipient", "composing.recipient"),
        ("unlink", "ctrl+r", "Stop replying", "composing.unlink"),
        ("tag", "ctrl+t", "Set the tag", "composing.tag"),
        ("priority", "ctrl+l", "Change the priority", "composing.priority", "priority"),
        ("attach", "ctrl+f", "Attach a file", "composing.attach", "attachments"),
        ("switch_name", "ctrl+n", "Write under my next name", "composing.switch_name"),
        ("undo_typing", "f2", "Undo typing", "composing.undo_typing"),
    ),
    *_group(
        "Finding", "view",
        ("search", "/", "Search (Tab widens it to everything)", "finding.search"),
        ("save_search", "S", "Save this search in the sidebar", "finding.save_search"),
        ("filter", "F", "Filter this pane", "keeping.filter_pane"),
        ("hide_like", "~", "Hide messages like this one", "keeping.hide_like"),
        ("bookmark", "*", "Bookmark the message, with a note", "keeping.bookmark"),
        ("bookmarks", "'", "Bookmarks", "places.open_view bookmarks"),
        ("go_to", ":", "Go to a time or a record's id; set a view's time", "finding.go_to"),
        ("earlier_peak", "<", "Previous busy period", "finding.earlier_peak"),
        ("later_peak", ">", "Next busy period", "finding.later_peak"),
        ("export", "", "Export this view", "finding.export"),
    ),
    *_group(
        "Desk", "view",
        ("inbox", "I", "Inbox", "desk.inbox"),
        ("decide", "l", "Read a permission request, and allow or deny it", "deciding.decide", "signatures"),
        ("done", "d", "Mark the inbox item done", "desk.done"),
        ("snooze", "s", "Snooze the inbox item", "desk.snooze"),
        ("clear_rest", "E", "Clear everything in the inbox that needs nothing", "desk.clear_rest"),
        ("undo", "u", "Take back a one-key answer, a done or a snooze", "desk.undo"),
        ("hold", "h", "Hold the agent before its next tool call", "steering.hold"),
        ("release", "L", "Let a held agent go on", "steering.release"),
        ("write_to_loop", "J", "Write to every agent in the loop", "steering.write_to_loop"),
        ("hold_loop", "ctrl+x", "Hold every agent in the loop", "steering.hold_loop"),
        ("digest", "D", "Digest", "places.open_view digest"),
        ("board", "B", "Team board", "places.open_view board"),
        ("graph", "C", "Who talks to whom", "places.open_view graph"),
        ("state", "V", "State", "places.open_view state", "state"),
        ("history", "H", "The commits that brought this message and its neighbours", "desk.history", "history"),
        ("audit", "A", "Audit", "desk.audit", "history"),
        ("problems", "!", "Skipped lines and notices", "places.open_view problems"),
        ("outbox", "O", "Outbox", "places.open_view outbox"),
        ("do_not_disturb", "Z", "Do not disturb", "desk.do_not_disturb"),
    ),
    *_group(
        "Panes", "view",
        ("split_beside", "|", "Split side by side", "moving.split_beside"),
        ("split_below", "-", "Split stacked", "moving.split_below"),
        ("next_pane", "tab", "Next pane", "moving.next_pane"),
        ("previous_pane", "shift+tab", "Previous pane", "moving.previous_pane"),
        ("grow", "+ =", "Make the pane larger", "moving.grow"),
        ("shrink", "_", "Make the pane smaller", "moving.shrink"),
        ("zoom", "z", "Zoom the pane", "moving.zoom"),
        ("close_pane", "x", "Close the pane", "moving.close_pane"),
    ),
    *_group(
        "Settings", "view",
        ("pin", "P", "Pin or unpin the conversation", "settings.pin"),
        ("mute", "N", "Mute or unmute the conversation", "settings.mute"),
        ("hide", "X", "Hide the conversation, or delete a saved search", "settings.hide"),
        ("alert_search", "", "Alert on this saved search, or stop", "settings.alert_search"),
        ("theme", "T", "Choose a theme", "settings.theme"),
        ("density", "", "Compact or roomy messages", "settings.density"),
        ("zone", "", "Local time or UTC", "settings.zone"),
        ("buses", "ctrl+o", "Open, add or remove buses", "buses.buses"),
        ("edit_config", "", "Edit config.toml", "terminal.edit_config"),
        ("sync_now", "f5", "Sync now", "settings.sync_now"),
        ("keep_name", "K", "Use a name although an agent has it", "settings.keep_name"),
    ),
]  # fmt: skip

_KEY = re.compile(
    r"\S|((ctrl|alt|shift|super)\+)+[a-z0-9]|((ctrl|alt|shift|super)\+)*"
    r"(f\d\d?|up|down|left|right|home|end|pageup|pagedown|enter|escape|tab|space|backspace|delete|insert)"
)


def build_keymap(wanted: dict[str, Any], home: Home) -> tuple[list[Action], list[str]]:
    """The actions with the user's keys, and what was wrong with those. A key taken leaves its old action."""
    actions, problems = {action.id: action for action in ACTIONS}, []
    taken: dict[tuple[str, str], str] = {}
    where = f"{home.config / 'config.toml'}: keys"
    for name, value in wanted.items():
        listed = [value] if isinstance(value, str) else value
        if name not in actions:
            problems.append(f"{where}: there is no action called {name}")
        elif not isinstance(listed, list) or not all(isinstance(key, str) for key in listed):
            problems.append(f'{where}.{name} must be a key or a list of keys, such as ["ctrl+o", "f2"]')
        else:
            scope = actions[name].scope
            keys = tuple(key if len(key) == 1 else key.lower() for text in listed for key in _split(text))
            scopes = ("view", "composer") if scope == "anywhere" else (scope,)
            if bad := [key for key in keys if not _KEY.fullmatch(key)]:
                problems.append(f"{where}.{name}: {bad[0]!r} is not a key")
            elif scope == "composer" and any(len(key) == 1 or key == "space" for key in keys):
                problems.append(f"{where}.{name} works while typing, so it can't be a plain character")
            elif twice := [(key, taken[one, key]) for key in keys for one in scopes if (one, key) in taken]:
                problems.append(f"{where}.{name}: {twice[0][0]!r} is already given to {twice[0][1]}")
            else:
                taken |= {(one, key): name for key in keys for one in scopes}
                for other in actions.values():
                    if other.scope in (*scopes, "anywhere"):
                        actions[other.id] = other._replace(keys=tuple(k for k in other.keys if k not in keys))
                actions[name] = actions[name]._replace(keys=keys)
    return list(actions.values()), problems


def _split(text: str) -> list[str]:
    return [text] if len(text) == 1 else text.replace(",", " ").split()


def key_label(key: str) -> str:
    names = {"escape": "Esc", "pageup": "PgUp", "pagedown": "PgDn", "up": "↑", "down": "↓", "left": "←", "right": "→"}
    return key if len(key) == 1 else "+".join(names.get(part, part.capitalize()) for part in key.split("+"))


def key_reference() -> str:
    """docs/keys.md. A test keeps that file equal to this."""
    lines = [
        "# Keys\n",
        "Remap any action by its name under `[keys]` in [config.toml](configuration.md). Every action is also in",
        "the command palette. `python -m leat_tui.settings.keymap > docs/keys.md` writes this page.",
    ]
    for group in dict.fromkeys(action.group for action in ACTIONS):
        lines += [f"\n## {group}\n", "| Keys | Does | Name |", "|---|---|---|"]
        for action in (action for action in ACTIONS if action.group == group):
            keys = " ".join(f"`{key_label(key)}`" for key in action.keys).replace("|", "\\|")
            lines.append(f"| {keys} | {action.title} | `{action.id}` |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(key_reference())
