"""Marker repair: labels, swaps, ghosts and gaps. It knows no anatomy and learns from each take."""
