"""What becomes of the lists: their ids, experiments, and the statistics of both."""
