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
    if ((item == 0u) && (0u < _e29)) {
        carried = 0f;
        carried_1 = 0u;
        loop {
            let _e35 = carried;
            let _e36 = carried_1;
            if (_e36 < 64u) {
            } else {
                break;
            }
            let _e40 = part[_e36];
            carried = (_e35 + _e40);
            carried_1 = (_e36 + 1u);
        }
        let _e42 = carried;
        let _e44 = inputs.sum_offset;
        let _e47 = atomicLoad((&sum[_e44]));
        found = _e47;
        loop {
            let _e48 = found;
            let _e52 = atomicCompareExchangeWeak((&sum[_e44]), _e48, bitcast<u32>((bitcast<f32>(_e48) + _e42)));
            found = _e52.old_value;
            if _e52.exchanged {
                break;
            }
        }
        let _e55 = found;
    }
    return;
}
