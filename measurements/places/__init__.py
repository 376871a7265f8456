"""Made-up places with model-written questions, whose answers are computed with shapely and pandas."""
