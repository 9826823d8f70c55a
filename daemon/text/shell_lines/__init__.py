"""Reading a shell line as a shell would, without running any of it.

`reader.read` turns a line into `steps.Line`: a list of "steps", one for each command that the line may run. `UNKNOWN`
stands in a word for text that only running the line would tell.
"""
