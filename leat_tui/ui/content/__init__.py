"""What panes, the sidebar and dialogs hold, and where they are scrolled to."""
