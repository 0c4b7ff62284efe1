"""Splits and folds, as row numbers over one frame."""
