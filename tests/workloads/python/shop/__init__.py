"""A package whose modules show how paths are shortened."""
