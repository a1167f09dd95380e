// Doubles a matrix.

enable wgpu_f64;

struct Scalars { cols: u32 }
var<immediate> p: Scalars;
@group(0) @binding(0) var<storage, read_write> a: array<f64>;

@compute @workgroup_size(64, 1)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let i = id.y * p.cols + id.x;
  a[i] = 2.0 * a[i];
}
