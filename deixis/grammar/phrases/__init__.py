"""The grammar of phrases, which name objects by their place, order, look and neighbours."""
