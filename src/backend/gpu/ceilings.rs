//! A GPU's ceilings: bandwidth, arithmetic and transfers.
