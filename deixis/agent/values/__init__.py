"""Works out the values of objects, and the amounts in zones, for many of them at once."""
