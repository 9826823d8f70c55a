"""Shortening text in the same way on both sides of the socket."""


def headline(text: str, characters: int = 60) -> str:
    line, _, rest = text.strip().partition("\n")
    return f"{line[:characters].rstrip()}…" if rest or len(line) > characters else line
