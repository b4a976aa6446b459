"""What the one-step curve models share: factors that revert to a mean, seen through loadings with noise."""
