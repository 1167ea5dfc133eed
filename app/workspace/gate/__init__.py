"""What may leave the machine, and what the user is asked first."""
