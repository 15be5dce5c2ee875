"""The worst-case attack. docs/worst-case-attack.md explains it.

`estimator` turns a trace into estimates of single bits. A method joins those into evidence on
secrets: `few_shares` by sums over all sharings, and `many_shares` by recovering every share.
`key_parts` finds which parts of the key the secrets depend on, and `search` goes from evidence to
a verified key. `forecast` estimates what each method needs, for `few_shares` from
`expected_biases`.
"""
