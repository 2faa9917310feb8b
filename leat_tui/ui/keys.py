"""Which action a key press means."""

from leat_tui.settings.keymap import Action, key_label


class Keys:
    def __init__(self, actions: list[Action]) -> None:
        self.use(actions)

    def use(self, actions: list[Action]) -> None:
        self.actions = {action.id: action for action in actions}
        self._bound = {(action.scope, key): action.id for action in actions for key in action.keys}

    def action(self, scope: str, key: str) -> str | None:
        return self._bound.get((scope, key))

    def label(self, action: str) -> str:
        keys = self.actions[action].keys or self.actions["palette"].keys
        return key_label(keys[0]) if keys else "(no key)"

    def hints(self, **actions: str) -> str:
        return " · ".join(f"{self.label(action)} {words}" for action, words in actions.items())
