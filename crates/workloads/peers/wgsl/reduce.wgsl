// Sums each group's elements by a tree. The groups come in rows, since an axis holds only 65,535.

struct Scalars { n: u32 }
var<immediate> p: Scalars;
@group(0) @binding(0) var<storage, read_write> sums: array<f32>;
@group(0) @binding(1) var<storage, read> x: array<f32>;
var<workgroup> part: array<f32, 256>;

@compute @workgroup_size(256)
fn main(
  @builtin(local_invocation_id) local: vec3u,
  @builtin(workgroup_id) group: vec3u,
  @builtin(num_workgroups) groups: vec3u,
) {
  let me = local.x;
  let ours = group.y * groups.x + group.x;
  let i = ours * 256 + me;
  var value = 0.0;
  if i < p.n { value = x[i]; }
  part[me] = value;
  workgroupBarrier();
  for (var step = 128u; step > 0; step >>= 1) {
    if me < step { part[me] += part[me + step]; }
    workgroupBarrier();
  }
  if me == 0 && i < p.n { sums[ours] = part[0]; }
}
