"""What holds the gateware against its models: cocotb benches, netlists and proofs."""
