//! What Lanework's GPU runtimes share.
