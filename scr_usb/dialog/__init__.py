"""The dialog paper: pretraining a character-level LSTM on messages and their replies."""
