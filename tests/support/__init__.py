"""Data and models that tests share."""
