// Multiplies a matrix in compressed sparse rows by a vector.

struct Scalars { rows: u32 }
var<immediate> p: Scalars;
@group(0) @binding(0) var<storage, read_write> y: array<f32>;
@group(0) @binding(1) var<storage, read> starts: array<u32>;
@group(0) @binding(2) var<storage, read> cols: array<u32>;
@group(0) @binding(3) var<storage, read> values: array<f32>;
@group(0) @binding(4) var<storage, read> x: array<f32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let row = id.x;
  if row >= p.rows { return; }
  var sum = 0.0;
  let end = starts[row + 1];
  for (var j = starts[row]; j < end; j++) { sum += values[j] * x[cols[j]]; }
  y[row] = sum;
}
