"""The steps, a file for each family."""
