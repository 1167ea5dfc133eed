"""What a message brings along: the files and images that it names with `@`."""
