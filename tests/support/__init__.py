"""Real servers and the real command, for the tests to start and break."""
