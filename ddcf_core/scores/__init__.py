"""A score as a sum of parts, worked out for every item or, on a large catalogue, for those that may lead."""
