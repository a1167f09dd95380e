// Counts the low bytes of x, first within each group.

struct Scalars { n: u32 }
var<immediate> p: Scalars;
@group(0) @binding(0) var<storage, read_write> bins: array<atomic<u32>>;
@group(0) @binding(1) var<storage, read> x: array<u32>;
var<workgroup> mine: array<atomic<u32>, 256>;

@compute @workgroup_size(256)
fn main(
  @builtin(global_invocation_id) id: vec3u,
  @builtin(local_invocation_id) local: vec3u,
  @builtin(num_workgroups) groups: vec3u,
) {
  let me = local.x;
  atomicStore(&mine[me], 0u);
  workgroupBarrier();
  for (var i = id.x; i < p.n; i += groups.x * 256) { atomicAdd(&mine[x[i] & 255], 1u); }
  workgroupBarrier();
  atomicAdd(&bins[me], atomicLoad(&mine[me]));
}
