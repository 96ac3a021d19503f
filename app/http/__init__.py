"""What every request passes on its way to a route: guards, limits, dispatch and error replies."""
