// Averages each inner cell of a square with its four neighbours.

struct Scalars { side: u32 }
var<immediate> p: Scalars;
@group(0) @binding(0) var<storage, read_write> next: array<f32>;
@group(0) @binding(1) var<storage, read> now: array<f32>;

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let col = id.x;
  let row = id.y;
  let i = row * p.side + col;
  if col == 0 || row == 0 || col == p.side - 1 || row == p.side - 1 {
    next[i] = now[i];
  } else {
    next[i] = 0.2 * (now[i] + now[i - 1] + now[i + 1] + now[i - p.side] + now[i + p.side]);
  }
}
