"""The user's folder: attached files, commands, edits, and the gate that their text passes."""
