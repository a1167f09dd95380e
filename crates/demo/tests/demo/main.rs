//! The kernels agree with the oracle on every kind of image, and the program treats files with care.

mod images;
mod pipeline;
mod program;
