"""A scripted model on loopback, which speaks each provider's wire format."""
