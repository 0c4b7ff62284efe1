"""The K-nearest-neighbours spec, and the default engine. R's engines are in `r/`."""
