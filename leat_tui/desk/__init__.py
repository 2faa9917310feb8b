"""Questions answered from the index: unread, search, threads, inbox, board, digest."""
