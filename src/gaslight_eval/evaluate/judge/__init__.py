"""LLM-as-judge evaluation of perturbation pairs. It adds metrics, and never affects Integrity."""
