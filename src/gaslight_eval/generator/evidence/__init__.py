"""Evidence generators that several kinds share."""
