"""Answer extraction: from a reply's text to its final answer. Start at `answers.AnswerFormat.extract`."""
