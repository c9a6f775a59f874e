import numpy as np


def finite_differences(loss, array, step=1e-3):
    """The slope of `loss()` along each entry of `array`, which it reads."""
    slopes = np.zeros(array.shape)
    for index in np.ndindex(array.shape):
        kept = array[index]
        array[index] = kept + step
        above = loss()
        array[index] = kept - step
        slopes[index] = (above - loss()) / (2 * step)
        array[index] = kept
    return slopes


def scramble(network, spread=0.5):
    """A new network's last layer is zero, which would hide faults below it."""
    network.parameters[:] = np.random.default_rng(3).normal(0, spread, len(network.parameters))
    return network
