"""The screen as an SVG, without a terminal."""

import re

from .app import Top

_FONT_LINKS = re.compile(r"@font-face \{.*?\}\s*", re.DOTALL)


async def take(app: Top, size: tuple[int, int]) -> str:
    """Run the application without a terminal until it has something to show, and return its screen as an SVG."""
    async with app.run_test(size=size) as pilot:
        while not (app.feed.snapshot or app.feed.stale_reason):
            await pilot.pause()
        await pilot.pause()
        # Without these links to fonts, opening the picture fetches nothing from the network.
        return _FONT_LINKS.sub("", app.export_screenshot(simplify=True))
