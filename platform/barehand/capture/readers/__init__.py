"""A reader for each format that labs export: markers and calibrations."""
