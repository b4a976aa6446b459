"""What every model shares: the checked panel, its calendar, the model protocol and forecasts."""
