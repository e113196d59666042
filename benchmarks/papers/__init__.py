"""The five papers, rerun on the ULB data with the product's parts."""
