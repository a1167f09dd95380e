// body: x, y, z, mass; pull: x, y, z.

struct Scalars { n: u32 }
var<immediate> p: Scalars;
@group(0) @binding(0) var<storage, read_write> pull: array<f32>;
@group(0) @binding(1) var<storage, read> body: array<f32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let i = id.x;
  let x = body[4 * i];
  let y = body[4 * i + 1];
  let z = body[4 * i + 2];
  var ax = 0.0;
  var ay = 0.0;
  var az = 0.0;
  for (var j = 0u; j < p.n; j++) {
    let dx = body[4 * j] - x;
    let dy = body[4 * j + 1] - y;
    let dz = body[4 * j + 2] - z;
    let inv = 1.0 / sqrt(dx * dx + dy * dy + dz * dz + 0.01);
    let f = body[4 * j + 3] * inv * inv * inv;
    ax += f * dx;
    ay += f * dy;
    az += f * dz;
  }
  pull[3 * i] = ax;
  pull[3 * i + 1] = ay;
  pull[3 * i + 2] = az;
}
