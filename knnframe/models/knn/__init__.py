"""The K-nearest-neighbours spec, and the default engine."""
