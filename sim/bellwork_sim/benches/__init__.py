"""cocotb benches, which hold the gateware against its models bit for bit."""
