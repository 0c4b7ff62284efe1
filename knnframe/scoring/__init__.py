"""Metrics, the confusion matrix and curves."""
