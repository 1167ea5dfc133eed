"""Sending a request over HTTP, and turning what comes back into events or errors."""
