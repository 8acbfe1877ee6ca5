"""From video to feature shards: decode, flow, chunks, backbone."""
