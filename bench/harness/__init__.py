"""How contenders are timed, checked and reported."""
