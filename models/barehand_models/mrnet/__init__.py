"""Guided MR-Net: marker removal on small patches around where the markers are known to be."""
