class Largest:
    """Decodes a one-hot, noisy or not, so that a test of a wrapper does not rest on the default decoder."""

    def refit(self, experience, rng):
        pass

    def decode(self, observations, levels):
        return observations.argmax(axis=1)
