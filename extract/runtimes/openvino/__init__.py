"""A backbone as an OpenVINO graph for the CPU, in float32 or int8."""
