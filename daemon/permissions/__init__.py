"""Permissions: what an agent that Roost runs may do, by the rules or else by the person's answer.

The "floor" is the set of files, such as credentials, that nothing can open to an agent (`floor`). The "guard" checks
whether a call would run into another peer's work (`tool_calls`). A "host" is the process that runs an agent, and it
asks before each of the agent's tool calls (`deciding`).
"""
