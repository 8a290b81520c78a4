"""barehand"""
