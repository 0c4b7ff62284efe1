"""knnframe's speed beside its peers, through the public API. Run `python -m benchmarks`."""
