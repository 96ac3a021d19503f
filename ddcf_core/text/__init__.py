"""From an item's text to numbers: its words, and a sentence model's embedding."""
