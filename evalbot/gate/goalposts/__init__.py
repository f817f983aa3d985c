"""What a change makes the gate demand less. `loosenings` lists it all, and each other module one part."""
