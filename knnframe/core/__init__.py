"""What every other folder builds on: errors, frames, levels, formulas and R's arithmetic."""
