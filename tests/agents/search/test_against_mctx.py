"""Our Gumbel search on our Connect Four, against mctx's on Pgx's, with one evaluator and the same noise."""

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pgx
import pytest

import plylens
from plylens.agents.search.driver import Search

ROWS = 48
WEIGHTS = np.random.default_rng(0).integers(-200, 200, (84, 8)).astype(np.float32) / 1024  # sums are exact


def evaluate(planes):
    outputs = planes.reshape(len(planes), 84) @ WEIGHTS
    return 2 * outputs[:, :7], outputs[:, 7] / (1 + abs(outputs[:, 7]))


def ours(observations):
    logits, values = evaluate(observations[:, :2])
    return logits, np.stack([values, -values], axis=1)


def theirs(states):
    logits, values = evaluate(jnp.moveaxis(states.observation, -1, 1).astype(jnp.float32))
    return jnp.where(states.legal_action_mask, logits, -1e9), values


@pytest.mark.parametrize(("simulations", "considered"), [(5, 16), (32, 4), (100, 16)])
@pytest.mark.slow
def test_gumbel_search_agrees_with_mctx(connect_four, simulations, considered):
    env, rng = pgx.make("connect_four"), np.random.default_rng(simulations)
    step = jax.jit(jax.vmap(env.step))
    states, positions = (
        jax.vmap(env.init)(jax.random.split(jax.random.key(0), ROWS)),
        connect_four.start(ROWS),
    )
    for _ in range(30):  # each row stops at its own depth, and before the end
        moves = (connect_four.legal(positions) * rng.random((ROWS, 7))).argmax(axis=1)
        after = connect_four.step(positions, moves)
        going = ~after["over"] & (rng.random(ROWS) < np.linspace(0, 1, ROWS))
        positions[going] = after[going]
        states = jax.vmap(lambda go, a, b: jax.lax.cond(go, lambda: a, lambda: b))(
            going, step(states, moves), states
        )

    def expand(_, key, moves, before):
        after = step(before, moves)
        (logits, values), live = theirs(after), 1.0 - after.terminated
        rewards = after.rewards[jnp.arange(ROWS), before.current_player]
        return mctx.RecurrentFnOutput(
            reward=rewards, discount=-live, prior_logits=logits, value=values * live
        ), after

    logits, values = theirs(states)
    root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=states)
    expected = mctx.gumbel_muzero_policy(
        None,
        jax.random.key(1),
        root,
        expand,
        simulations,
        ~states.legal_action_mask,
        max_num_considered_actions=considered,
    )
    noise = np.asarray(expected.search_tree.extra_data.root_gumbel)
    found = Search(connect_four, ours, plylens.Gumbel(considered, proofs=False), simulations, ROWS).run(
        positions, rng, noise
    )

    summary, tried = expected.search_tree.summary(), found.visits > 0
    assert np.array_equal(found.visits, summary.visit_counts)
    assert np.array_equal(found.move, expected.action)
    assert np.allclose(found.q[tried], np.asarray(summary.qvalues)[tried], atol=1e-4)
    assert np.allclose(found.policy, expected.action_weights, atol=1e-3)
