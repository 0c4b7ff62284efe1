"""Recipes and their steps, by family."""
