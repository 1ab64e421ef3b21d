"""Plays an agent through an environment, in this process or in workers, into a run folder."""
