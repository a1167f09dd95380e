//! Hashes this crate's sources, for the keys of the disk cache.

fn main() -> std::io::Result<()> {
    lanework_stamp::sources()
}
