"""From the data that users hold to the arrays that the engine reads."""
