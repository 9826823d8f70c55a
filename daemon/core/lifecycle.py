"""A state machine as a table: a pair that is missing is refused."""

from typing import Generic, TypeVar

from ...peers.protocol import RoostError

S = TypeVar("S", bound=str)


class Lifecycle(Generic[S]):
    """A state machine, given as a table of the transitions that are allowed."""

    def __init__(self, steps: dict[str, dict[S, S]]) -> None:
        """`steps[action][state]` is the state that follows."""
        self.steps = steps

    def allows(self, state: S, action: str) -> bool:
        return state in self.steps[action]

    def after(self, state: S, action: str, subject: str) -> S:
        """The state that follows an action. Raises `INVALID_STATE`, naming the `subject`, if it is not allowed."""
        if not self.allows(state, action):
            possible = " or ".join(self.steps[action])
            raise RoostError("INVALID_STATE", f"Cannot {action} {subject}: it is {state}, not {possible}.")
        return self.steps[action][state]
