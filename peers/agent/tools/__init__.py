"""The tools of Roost's own agent. They only execute: the daemon says what is offered, and judges each call."""

from .tool import ToolResult, cut_middle
from .toolbox import Toolbox

__all__ = ["ToolResult", "Toolbox", "cut_middle"]
