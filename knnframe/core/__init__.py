"""What every other folder builds on: errors, checks, frames, levels, formulas and threads."""
