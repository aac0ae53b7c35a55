"""Records a dsh session's key steps and hands a short summary to a fresh session."""
