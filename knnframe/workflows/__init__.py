"""Workflows: fitting, predicting, the last fit and sets. `caret/` holds `train`."""
