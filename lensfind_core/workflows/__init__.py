"""One function a job. Python, the command line and the window all call these."""
