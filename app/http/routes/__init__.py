"""A router for each resource. Those named `hot` are called through app.http.hot_routes."""
