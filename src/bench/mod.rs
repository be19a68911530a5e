//! Measuring a device's ceilings and the strategies against them.
