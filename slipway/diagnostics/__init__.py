"""How a stack is, and why: status, evidence, graph and timeline."""
