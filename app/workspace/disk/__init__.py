"""Reaching a file, and reading its bytes as text."""
