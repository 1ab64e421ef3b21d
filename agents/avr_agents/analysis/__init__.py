"""From the records of episodes to metrics, intervals and tests. It reads no files."""
