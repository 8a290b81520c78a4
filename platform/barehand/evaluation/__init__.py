"""Figures for trained models."""
