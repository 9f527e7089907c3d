"""What a core has around its datapath: handshakes, registers, reset and snapshots."""
