// Transposes a square matrix through padded tiles.

struct Scalars { side: u32 }
var<immediate> p: Scalars;
@group(0) @binding(0) var<storage, read_write> to: array<f32>;
@group(0) @binding(1) var<storage, read> source: array<f32>;
var<workgroup> tile: array<array<f32, 17>, 16>;

@compute @workgroup_size(16, 16)
fn main(@builtin(local_invocation_id) local: vec3u, @builtin(workgroup_id) group: vec3u) {
  let x = local.x;
  let y = local.y;
  let gx = group.x * 16;
  let gy = group.y * 16;
  tile[y][x] = source[(gy + y) * p.side + gx + x];
  workgroupBarrier();
  to[(gx + y) * p.side + gy + x] = tile[x][y];
}
