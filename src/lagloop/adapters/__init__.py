"""lagloop in the interfaces of other libraries, and their models in lagloop."""
