"""lagloop in the interfaces of other libraries."""
