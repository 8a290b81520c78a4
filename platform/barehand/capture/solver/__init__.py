"""From markers on the skin to the 21 joints inside the hand."""
