// Prices European call options. Needs erf.wgsl.

struct Scalars { rate: f32, vol: f32, n: u32 }
var<immediate> p: Scalars;
@group(0) @binding(0) var<storage, read_write> call: array<f32>;
@group(0) @binding(1) var<storage, read> spot: array<f32>;
@group(0) @binding(2) var<storage, read> strike: array<f32>;
@group(0) @binding(3) var<storage, read> years: array<f32>;

fn normal_cdf(d: f32) -> f32 { return 0.5 * (1.0 + erf(d * 0.70710678)); }

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let i = id.x;
  if i >= p.n { return; }
  let s = spot[i];
  let k = strike[i];
  let t = years[i];
  let spread = p.vol * sqrt(t);
  let d1 = (log(s / k) + (p.rate + 0.5 * p.vol * p.vol) * t) / spread;
  call[i] = s * normal_cdf(d1) - k * exp(-p.rate * t) * normal_cdf(d1 - spread);
}
