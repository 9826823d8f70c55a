"""Hosts, runs, threads and budgets: what workers, teams, plans and conversations have in common.

A host is a process that executes work. A run is one attempt that a host makes at a task, a goal or a prompt.
A thread is the right to have one run going. Only this folder writes the tables `hosts` and `runs`.
"""
