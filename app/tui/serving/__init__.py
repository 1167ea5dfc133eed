"""The screen of `foldchat serve`: other agents' conversations, as they pass through."""
