"""Looking inside a model. Each tool is beside its chart."""
