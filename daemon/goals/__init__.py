"""Goal queues, one per project, and the workers that go through them."""
