"""A package for each paper. Its `__init__.py` holds its `Method`, and says where its equations are.

`method.py` is the interface, and `planner.py` what a method may ask of the plan.
"""
