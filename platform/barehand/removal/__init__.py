"""Marker removal over images, videos and takes."""
