import pytest

import lacewing as lw


@pytest.fixture(scope="session")
def normal_means():
    """Independent posteriors: mu[i] is normal, with mean y[i] / 2 and variance 1 / 2."""
    program = """model {
        for (i in 1:3) { mu[i] ~ dnorm(0, 1)
                         y[i] ~ dnorm(mu[i], 1) }
        total <- sum(mu[])
    }"""
    return lw.Model(program, {"y": [-2, 0, 4]})
