"""What is known of a model: its window, its prices and what it can do."""
