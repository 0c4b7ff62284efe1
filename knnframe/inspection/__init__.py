"""Looking inside a model, and the charts that need a fitted one."""
