"""A trained model: its tables, its encoders, and its intents' lineage and names."""
