"""Answers the questions that count and measure, on the whole picture and for each zone."""
