"""Ray: a pool of workers, which takes the samples of a run or the tiles of one scene."""
