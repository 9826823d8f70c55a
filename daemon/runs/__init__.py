"""Hosts, runs, threads and budgets: what workers, teams, plans and conversations have in common.

A host is a process that executes work. A run is one attempt that a host makes at a task, a goal or a prompt.
A thread is not the operating system's: it is a slot, the right to have one run going. A lead is the peer at the top of
some work, and a runner is the agent program that a run uses. Only this folder writes the tables `hosts` and `runs`.
"""
