"""Teams: sets of tasks with dependencies, run in parallel under a thread limit.

A team's "lead" is the peer that started it, and its "host" is the process that executes its tasks. A "thread" is a slot
for one running task. A task "follows" the tasks that its `after` names. An "open" team starts with no tasks, and stays
alive for those that are added later.
"""
