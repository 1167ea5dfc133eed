"""The tools that a model may call. Each is a class: its fields are its arguments."""
