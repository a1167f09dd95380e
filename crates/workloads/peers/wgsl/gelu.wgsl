// The Gaussian error linear unit. Needs erf.wgsl.

struct Scalars { n: u32 }
var<immediate> p: Scalars;
@group(0) @binding(0) var<storage, read_write> y: array<f32>;
@group(0) @binding(1) var<storage, read> x: array<f32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let i = id.x;
  if i < p.n { y[i] = 0.5 * x[i] * (1.0 + erf(x[i] * 0.70710678)); }
}
