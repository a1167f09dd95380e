//! The runtime's own behaviour.
fn main() {
    println!(
        "{:?}",
        lanework_client::Runtime::info(&lanework_wgpu::runtime().unwrap())
    );
}
