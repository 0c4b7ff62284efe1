"""R's random stream, sums and optimiser, to the last bit."""
