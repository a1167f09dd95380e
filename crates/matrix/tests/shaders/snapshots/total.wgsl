struct Inputs {
    first_group0_: u32,
    x_dim0_: u32,
    x_offset: u32,
    sum_dim0_: u32,
    sum_offset: u32,
}

@group(0) @binding(0)
var<storage, read_write> sum: array<atomic<u32>>;
@group(0) @binding(1)
var<storage> x: array<f32>;
var<workgroup> part: array<f32, 64>;
@group(0) @binding(2)
var<uniform> inputs: Inputs;

@compute @workgroup_size(64, 1, 1)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) item: u32) {
    var chosen: f32;
    var carried: f32;
    var carried_1: u32;
    var found: u32;

    let _e9 = inputs.first_group0_;
    let _e13 = (((_e9 + group.x) * 64u) + item);
    let _e15 = inputs.x_dim0_;
    if (_e13 < _e15) {
        let _e19 = inputs.x_offset;
        let _e22 = x[(_e19 + _e13)];
        chosen = _e22;
    } else {
        chosen = 0f;
    }
    let _e24 = chosen;
    part[item] = _e24;
    workgroupBarrier();
    let _e29 = inputs.sum_dim0_;
    if ((item == 0u) && !((_e29 == 0u))) {
        carried = 0f;
        carried_1 = 0u;
        loop {
            let _e36 = carried;
            let _e37 = carried_1;
            if (_e37 < 64u) {
            } else {
                break;
            }
            let _e41 = part[_e37];
            carried = (_e36 + _e41);
            carried_1 = (_e37 + 1u);
        }
        let _e43 = carried;
        let _e45 = inputs.sum_offset;
        let _e48 = atomicLoad((&sum[_e45]));
        found = _e48;
        loop {
            let _e49 = found;
            let _e53 = atomicCompareExchangeWeak((&sum[_e45]), _e49, bitcast<u32>((bitcast<f32>(_e49) + _e43)));
            found = _e53.old_value;
            if _e53.exchanged {
                break;
            }
        }
        let _e56 = found;
    }
    return;
}
