"""The locator: every hand's box and side in a whole image."""
