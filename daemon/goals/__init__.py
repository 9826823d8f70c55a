"""Goal queues, one for each project, and the workers that go through them.

A goal's "check" (the column `verify`) is a shell command that must pass before the goal is complete. A worker is a host
process that takes goals one at a time, and each of its runs on a goal is an "attempt".
"""
