"""From the episodes of runs to metrics, intervals and comparisons."""
