"""From a relevance map to separate objects: SAM proposes masks, and the best one of each object is kept."""
