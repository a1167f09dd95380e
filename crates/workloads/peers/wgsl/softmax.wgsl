// One group of 64 for each row.

struct Scalars { cols: u32 }
var<immediate> p: Scalars;
@group(0) @binding(0) var<storage, read_write> y: array<f32>;
@group(0) @binding(1) var<storage, read> x: array<f32>;
var<workgroup> part: array<f32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_id) local: vec3u, @builtin(workgroup_id) group: vec3u) {
  let me = local.x;
  let row = group.x * p.cols;
  // WGSL cannot spell an infinity.
  var top = -0x1.fffffep127f;
  var sum = 0.0;
  for (var j = me; j < p.cols; j += 64) { top = max(top, x[row + j]); }
  part[me] = top;
  workgroupBarrier();
  for (var step = 32u; step > 0; step >>= 1) {
    if me < step { part[me] = max(part[me], part[me + step]); }
    workgroupBarrier();
  }
  top = part[0];
  workgroupBarrier();
  for (var j = me; j < p.cols; j += 64) {
    let e = exp(x[row + j] - top);
    y[row + j] = e;
    sum += e;
  }
  part[me] = sum;
  workgroupBarrier();
  for (var step = 32u; step > 0; step >>= 1) {
    if me < step { part[me] += part[me + step]; }
    workgroupBarrier();
  }
  sum = part[0];
  for (var j = me; j < p.cols; j += 64) { y[row + j] /= sum; }
}
