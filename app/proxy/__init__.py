"""`foldchat serve`: a proxy between a coding agent and its provider."""
