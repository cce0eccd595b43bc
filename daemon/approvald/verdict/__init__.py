"""The one way from an analysis to a decision, which every mode takes."""
