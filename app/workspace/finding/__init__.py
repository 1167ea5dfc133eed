"""Listing and searching the project's files."""
