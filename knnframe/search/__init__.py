"""Exact neighbours: arrays in, arrays out."""
