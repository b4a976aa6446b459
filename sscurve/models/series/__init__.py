"""The likelihoods and results of the models of one series."""
