"""A router for each resource. A route parses, calls and replies; app.http.endpoints says how it is run."""
