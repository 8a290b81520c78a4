"""A project folder: its layout, parameters and DVC set-up."""
