"""The ways of listing candidates. Each misses no true neighbour."""
