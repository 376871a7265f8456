"""The record of a query: its typed steps, their stored form, and the page that shows them."""
