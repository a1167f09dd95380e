//! Lanework's MLIR and LLVM runtime.
