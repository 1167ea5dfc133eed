"""From a prompt to the bytes of a request. No I/O."""
