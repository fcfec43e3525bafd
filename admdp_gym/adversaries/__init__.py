"""What an adversary is in every game, and the parts that the built-in ones are made of."""
