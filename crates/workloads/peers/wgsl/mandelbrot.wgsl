// Counts the steps that each point of a square takes to escape.

struct Scalars { side: u32, limit: u32 }
var<immediate> p: Scalars;
@group(0) @binding(0) var<storage, read_write> steps: array<u32>;

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let col = id.x;
  let row = id.y;
  let cr = -2.0 + 3.0 * f32(col) / f32(p.side);
  let ci = -1.5 + 3.0 * f32(row) / f32(p.side);
  var n = 0u;
  var zr = 0.0;
  var zi = 0.0;
  while n < p.limit && zr * zr + zi * zi <= 4.0 {
    let next = zr * zr - zi * zi + cr;
    zi = 2.0 * zr * zi + ci;
    zr = next;
    n++;
  }
  steps[row * p.side + col] = n;
}
