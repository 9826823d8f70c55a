"""The screen as an SVG, without a terminal."""

import re

from .app import Top

_FONT_LINKS = re.compile(r"@font-face \{.*?\}\s*", re.DOTALL)


async def take(app: Top, size: tuple[int, int]) -> str:
    async with app.run_test(size=size) as pilot:
        while not (app.feed.snapshot or app.feed.stale):
            await pilot.pause()
        await pilot.pause()
        # Looking at the picture should fetch nothing.
        return _FONT_LINKS.sub("", app.export_screenshot(simplify=True))
