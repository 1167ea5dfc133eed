"""The session logs of coding agents. Each module has `fits`, for one item, and `read`."""
