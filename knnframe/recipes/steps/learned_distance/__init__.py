"""A Euclidean distance that is learned from the outcome.

1. `examples` picks the rows to learn from, and codes their outcome.
2. `encoders` turns each column into a few axes.
3. `ridge_score` regresses the outcome on all the axes. Its prediction, the score, is one more axis.
4. `weight_descent` finds the weights of the axes and the score that lower `soft_vote`'s error.

`learning` runs these in turn, `fitted_distance` holds the result, and `distance_step` is the step.
"""
