"""From a lab's exported files to 3D hand labels."""
