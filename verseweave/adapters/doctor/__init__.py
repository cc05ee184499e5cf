"""`corpus doctor`: an inventory of the installation, and a training check of each engine."""
