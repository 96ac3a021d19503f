"""What each signal learns, and the blend of them all."""
