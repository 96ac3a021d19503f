"""Real servers and the real command, for the tests and the benchmarks to start and break."""
