"""caret's `train`, on top of ordinary recipes, tuning and fits. Start at `train.py`."""
