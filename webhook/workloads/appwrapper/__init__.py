"""AppWrapper, whose controller creates the objects that it holds once Kueue admits it."""
