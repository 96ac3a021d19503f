"""One worker: batches, caches, the writer, and keeping in step with the database."""
