"""The product beside its peers, measured in one run."""
