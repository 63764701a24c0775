"""The second stage: what can be fitted. One file per family; `families` lists them."""
