//! Where a field's cells lie in the world.
