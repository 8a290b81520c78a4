"""Markers against video: the time offset, dropped frames, and whether the camera is the right one."""
