"""Scaling and rolling the pools of OKE and EKS. A pool is one group of machines, or several during a roll."""
