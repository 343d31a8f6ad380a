"""How each library computes the cases of native/cases.cpp from Python."""
