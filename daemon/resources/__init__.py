"""Resources: named capacities, and fair turns at them.

A request asks for units of one or more resources, and has one need for each. A request that is granted is called a
grant. Most grants follow a command's process and end with it. The others belong to a peer until it releases them.

A request that is made from inside a grant, as by a build script that itself calls `roost run`, passes through that
grant: it shares the grant's units, and queues only for what it needs beyond them.
"""
