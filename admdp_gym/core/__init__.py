"""What all else builds on: rules, checks of arguments, names and random streams."""
