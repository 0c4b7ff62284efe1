"""Workflows: fitting, predicting, the last fit and sets."""
