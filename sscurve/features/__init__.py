"""What a direct model sees: lags of the curve, macro series by date, and a way to choose among them."""
