"""Shortens text in the same way in the daemon and in its clients."""


def headline(text: str, characters: int = 60) -> str:
    """A text's first line, cut to a number of characters. It ends with an ellipsis if anything was left out."""
    line, _, rest = text.strip().partition("\n")
    return f"{line[:characters].rstrip()}…" if rest or len(line) > characters else line
