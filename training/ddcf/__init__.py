"""The paper: its networks, losses and training loop."""
