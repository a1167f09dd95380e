//! Prints the greatest error of each maths function, on Cranelift or on wgpu.
//!
//! `cargo run --release -p lanework-matrix --example accuracy -- [cranelift|wgpu] [SAMPLES]`

use std::error::Error;

use lanework_client::Device;
use lanework_conformance::Accuracy;
use lanework_ir::Scalar;

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let device = match args.next().as_deref() {
        None | Some("cranelift") => Device::new(lanework_cranelift::runtime()?),
        Some("wgpu") => Device::new(lanework_wgpu::runtime()?),
        Some(other) => return Err(format!("`{other}` is neither `cranelift` nor `wgpu`").into()),
    };
    let samples = args.next().map_or(Ok(30_000), |count| count.parse())?;
    let mut breaches = Vec::new();
    for op in Accuracy::functions() {
        for scalar in [Scalar::F32, Scalar::F64] {
            if device.info().supports(scalar) {
                let accuracy = Accuracy::measure(&device, op, scalar, samples)?;
                println!("{accuracy}");
                breaches.extend(accuracy.breach().map(String::from));
            }
        }
    }
    match breaches.is_empty() {
        true => Ok(()),
        false => Err(format!("beyond their bounds: {}", breaches.join("; ")).into()),
    }
}
