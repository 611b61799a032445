"""The algorithms of Feng, Wang, Yin, Du and Yang (NeurIPS 2020), laid out to be read beside the paper."""
