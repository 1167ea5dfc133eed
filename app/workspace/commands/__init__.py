"""Running a shell command."""
