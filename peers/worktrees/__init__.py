"""Worktrees for tasks and goals: giving each its files, and afterwards finding the work that is its own.

Three things lie in a worktree together: the commit that the work starts from; what Roost supplied, which is the lead's
uncommitted edits, the copied files and the set-up's output; and the work. Only the work may reach a branch.

A task may do anything with git, so nothing here assumes the state in which it left its worktree. Where the work cannot
be told apart from the rest, the task fails with the reason, and everything is kept. All of this package blocks.
"""
