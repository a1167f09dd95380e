//! What Lanework's CPU runtimes share.
