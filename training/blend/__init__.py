"""The weights of the score's terms, fitted on held-out ratings and on a replay."""
