"""PiaNet: 3D heat maps and integral regression (Wu et al., WACV 2023)."""
