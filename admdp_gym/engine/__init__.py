"""What plays any game: the Gymnasium step, compiled play and native copies, and their feedback."""
