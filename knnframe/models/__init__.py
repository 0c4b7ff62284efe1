"""Model specs and the engines behind them."""
