"""Combine: several hypotheses for each verse become one."""
