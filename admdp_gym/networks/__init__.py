"""What `ADMDP-v0` and `Routing-v0` share: a known directed graph, and losses on its edges."""
