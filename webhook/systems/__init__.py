"""One module or package per system: read its objects into the model, write decisions back."""
