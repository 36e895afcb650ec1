"""The algorithms of the papers as published. They share no code with the planners."""
