"""PiaSim: key depths from a hand's last five poses (Wu et al., WACV 2023)."""
