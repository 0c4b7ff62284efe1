"""R's random stream, sums, optimiser and Gower distance, to the last bit."""
