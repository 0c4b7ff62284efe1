"""A Euclidean distance that is learned from the outcome. The combination of methods is ours.

1. `examples` samples the rows to learn from, and codes their outcome.
2. `encoders` turns each column into a few axes; numbers get a piecewise-linear encoding, and
   text with many levels a target encoding.
3. `ridge_score` regresses the outcome on all the axes. Its prediction, the score, is one more axis.
4. `weight_descent` weights the axes and the score, to lower a soft vote's leave-one-out error.

`distance_step` runs these in turn, and holds the result.
"""
