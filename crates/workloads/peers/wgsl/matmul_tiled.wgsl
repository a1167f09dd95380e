// Multiplies square matrices through tiles in shared memory.

struct Scalars { n: u32 }
var<immediate> p: Scalars;
@group(0) @binding(0) var<storage, read_write> c: array<f32>;
@group(0) @binding(1) var<storage, read> a: array<f32>;
@group(0) @binding(2) var<storage, read> b: array<f32>;
var<workgroup> ta: array<array<f32, 16>, 16>;
var<workgroup> tb: array<array<f32, 16>, 16>;

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) local: vec3u) {
  let x = local.x;
  let y = local.y;
  let col = id.x;
  let row = id.y;
  var sum = 0.0;
  for (var base = 0u; base < p.n; base += 16) {
    ta[y][x] = a[row * p.n + base + x];
    tb[y][x] = b[(base + y) * p.n + col];
    workgroupBarrier();
    for (var k = 0u; k < 16; k++) { sum += ta[y][k] * tb[k][x]; }
    workgroupBarrier();
  }
  c[row * p.n + col] = sum;
}
