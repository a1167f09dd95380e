//! A backend for Burn.
