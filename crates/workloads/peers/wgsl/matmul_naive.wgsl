// Multiplies square matrices, with an item for each element of the product.

struct Scalars { n: u32 }
var<immediate> p: Scalars;
@group(0) @binding(0) var<storage, read_write> c: array<f32>;
@group(0) @binding(1) var<storage, read> a: array<f32>;
@group(0) @binding(2) var<storage, read> b: array<f32>;

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let col = id.x;
  let row = id.y;
  var sum = 0.0;
  for (var k = 0u; k < p.n; k++) { sum += a[row * p.n + k] * b[k * p.n + col]; }
  c[row * p.n + col] = sum;
}
