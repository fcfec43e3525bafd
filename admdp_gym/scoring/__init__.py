"""From the adversary, what a player paid, and a measure, to its regret."""
