"""The hand's skeleton, its angles, cameras and crops, in NumPy."""
