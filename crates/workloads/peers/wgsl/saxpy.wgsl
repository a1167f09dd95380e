// Adds a multiple of x to y. The groups come in rows, since an axis holds only 65,535.

struct Scalars { a: f32, n: u32 }
var<immediate> p: Scalars;
@group(0) @binding(0) var<storage, read_write> y: array<f32>;
@group(0) @binding(1) var<storage, read> x: array<f32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let i = id.y * groups.x * 256 + id.x;
  if i < p.n { y[i] = p.a * x[i] + y[i]; }
}
