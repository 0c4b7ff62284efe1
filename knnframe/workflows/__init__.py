"""Workflows: fitting, predicting, comparing, explaining and saving."""
