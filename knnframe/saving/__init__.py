"""Fitted workflows in files, with no pickle."""
