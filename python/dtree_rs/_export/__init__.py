"""Ways to see a model and to hand it on."""
