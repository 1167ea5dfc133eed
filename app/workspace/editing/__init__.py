"""Changing a file, and putting the change back."""
