"""The Qt widgets. They draw a `Session` and its `AnalysisController`, and pass the user's input to them."""
