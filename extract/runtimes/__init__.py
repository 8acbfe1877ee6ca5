"""Running a backbone fast: through torch, or through OpenVINO on the CPU."""
