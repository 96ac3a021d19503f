"""Events, items and times in memory, and how they fold into one history for each user."""
