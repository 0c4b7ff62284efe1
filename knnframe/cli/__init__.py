"""The `knnframe` command."""
