"""The one path that learns and predicts, and the advice that it gives."""
