"""The peer's side of search.py: mctx's `muzero_policy` on a Pgx game, one jitted call a move."""

import math

import jax
import jax.numpy as jnp
import mctx
import pgx


def layer(key, shape, dtype):
    weights = jax.random.uniform(key, shape, minval=-1) / math.sqrt(math.prod(shape[:-1]))
    return weights.astype(dtype), jnp.zeros(shape[-1], dtype)


def dense(x, weights, bias):
    return x.reshape(len(x), -1) @ weights + bias


def convolve(x, weights, bias):
    return (
        jax.lax.conv_general_dilated(x, weights, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))
        + bias
    )


def mlp(layers, x):
    for each in layers[:-1]:
        x = jax.nn.relu(dense(x, *each))
    return dense(x, *layers[-1])


def resnet(layers, x):
    x = jax.nn.relu(convolve(x, *layers[0]))
    for first, second in zip(layers[1:-1:2], layers[2:-1:2], strict=True):
        x = jax.nn.relu(x + convolve(jax.nn.relu(convolve(x, *first)), *second))
    return dense(x, *layers[-1])


def peer_self_play(game, evaluator, precision, trees, simulations, opening_plies):
    """Return a function that plays a number of moves in every game, and counts its simulations."""
    env, keys = pgx.make(game), iter(jax.random.split(jax.random.key(0), 100))
    cells, outputs = math.prod(env.observation_shape[:2]), env.num_actions + 1
    forward, shapes = {
        "uniform": (lambda layers, x: jnp.zeros((trees, outputs)), []),
        "mlp": (mlp, [(2 * cells, 256), (256, 256), (256, outputs)]),
        "resnet": (resnet, [(3, 3, 2, 64), *[(3, 3, 64, 64)] * 8, (64 * cells, outputs)]),
    }[evaluator]
    layers = [layer(next(keys), shape, precision) for shape in shapes]
    fresh = jax.vmap(env.init)(jax.random.split(next(keys), trees))

    def evaluate(layers, states):
        result = forward(layers, states.observation.astype(precision)).astype(jnp.float32)
        return jnp.where(states.legal_action_mask, result[:, :-1], -1e9), jnp.tanh(result[:, -1])

    def expand(layers, key, moves, states):
        movers, states = states.current_player, jax.vmap(env.step)(states, moves)
        logits, values = evaluate(layers, states)
        rewards, live = states.rewards[jnp.arange(trees), movers], 1.0 - states.terminated
        output = mctx.RecurrentFnOutput(
            reward=rewards, discount=-live, prior_logits=logits, value=values * live
        )
        return output, states

    def where(rows, these, others):
        return jax.tree.map(
            lambda a, b: jnp.where(rows.reshape(-1, *[1] * (a.ndim - 1)), a, b), these, others
        )

    @jax.jit
    def advance(states, moves):
        states = jax.vmap(env.step)(states, moves)
        return where(states.terminated, fresh, states)

    @jax.jit
    def play_move(layers, key, states):
        key, search_key = jax.random.split(key)
        logits, values = evaluate(layers, states)
        root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=states)
        found = mctx.muzero_policy(layers, search_key, root, expand, simulations, ~states.legal_action_mask)
        return key, advance(states, found.action)

    states, plies = fresh, jax.random.randint(next(keys), (trees,), 0, opening_plies)
    for ply in range(opening_plies):
        moves = jax.random.categorical(next(keys), jnp.log(states.legal_action_mask))
        states = where(ply < plies, advance(states, moves), states)
    key = next(keys)

    def play(moves):
        nonlocal key, states
        for _ in range(moves):
            key, states = play_move(layers, key, states)
        jax.block_until_ready(states)
        return moves * trees * simulations

    return play
