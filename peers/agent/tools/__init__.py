"""The tools of Roost's own agent. They only execute: the daemon says what is offered, and judges each call."""

from .box import Toolbox
from .results import ToolResult, cut

__all__ = ["ToolResult", "Toolbox", "cut"]
