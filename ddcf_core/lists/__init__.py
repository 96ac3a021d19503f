"""From scores to lists: ordering, mixes, diversity and reasons."""
