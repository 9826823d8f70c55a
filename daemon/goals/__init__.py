"""Goal queues, one for each project, and the workers that go through them."""
