import re

import numpy as np

import lacewing as lw
from lacewing.report.methods import methods_paragraph


def test_the_paragraph_gives_this_runs_own_figures(sample):
    program = "model { m ~ dnorm(0, 1)\n y ~ dnorm(m, 1)\n new ~ dnorm(m, 1) }"
    fit = sample(program, {"y": 1}, chains=3, draws=700, warmup=150, thin=2, seed=42)
    text, summary = methods_paragraph(fit), fit.summary()
    assert f"BUGS language and fitted with Lacewing {lw.__version__}, with random seed 42" in text
    assert "No-U-Turn Sampler (Hoffman and Gelman 2014) for 1 unknown (m)." in text
    assert "no data depend (new) were simulated" in text
    assert "3 chains of 700 draws (2,100 in all), keeping one iteration in 2" in text
    assert "150 discarded warm-up iterations" in text
    assert "Of 4,200 transitions after warm-up, none diverged" in text
    assert f"{int(summary.ess_bulk.min()):,} and {int(summary.ess_tail.min()):,}" in text
    bound = float(re.search(r"was at most ([\d.]+\d)", text)[1])
    assert 0 <= bound - summary.r_hat.max() < 0.001
    assert "automatically" not in text


def test_a_length_that_was_not_given_is_said_to_be_automatic(hospitals):
    assert "chosen automatically" in methods_paragraph(hospitals)


def test_summed_out_and_slice_sampled_unknowns_are_named(sample):
    program = """model {
      p ~ dbeta(2, 2)
      for (i in 1:6) { z[i] ~ dbern(p)
                       y[i] ~ dnorm(3 * z[i], 1) }
      edge ~ dunif(0, 5)
      w ~ dnorm(step(edge - 2), 1)
    }"""
    text = methods_paragraph(sample(program, {"y": np.arange(6) / 2, "w": 0.3}, draws=200))
    assert "summed over 6 discrete unknowns (z) exactly" in text
    assert "Gelman 2014) for 1 unknown (p)" in text
    assert "slice sampling (Neal 2003) for 1 unknown (edge)" in text


def test_no_sampler_is_claimed_where_none_ran(sample):
    text = methods_paragraph(sample("model { x ~ dnorm(0, 1) }", draws=500))
    assert "simulated directly" in text
    assert "No-U-Turn" not in text and "diverged" not in text


def test_a_failed_run_is_not_written_up_as_a_good_one(funnel):
    text = methods_paragraph(funnel)
    assert "Stan language" in text and "warm-up iteration" not in text
    assert f"{funnel.divergences} diverged" in text
    assert text.endswith("its results are unreliable.")


def test_an_extended_run_keeps_its_warm_up_and_gives_its_new_length(sample, tmp_path):
    program = "model { m ~ dnorm(0, 1)\n y ~ dnorm(m, 1) }"
    sample(program, {"y": 1}, draws=600, warmup=150, target_accept=0.9, out=tmp_path)
    text = methods_paragraph(lw.open(tmp_path).extend(draws=900, progress=False))
    assert "900 draws (3,600 in all), after 150 discarded" in text
    assert "acceptance rate of 0.9." in text
