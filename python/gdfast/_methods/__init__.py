"""The methods that `minimize` can run."""
