"""Games that are Python objects: PettingZoo's, OpenSpiel's and Gymnasium's."""
