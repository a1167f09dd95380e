struct Inputs {
    first_group0_: u32,
    extent0_: u32,
    out_dim0_: u32,
    out_offset: u32,
    fault_offset: u32,
}

@group(0) @binding(0)
var<storage, read_write> out: array<u32>;
@group(0) @binding(1)
var<storage, read_write> fault: array<atomic<u32>>;
@group(0) @binding(2)
var<uniform> inputs: Inputs;

@compute @workgroup_size(64, 1, 1)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) item: u32) {
    var chosen: bool;
    var chosen_1: u32;
    var chosen_2: u32;
    var found: u32;

    let _e10 = inputs.first_group0_;
    let _e14 = (((_e10 + group.x) * 64u) + item);
    let _e16 = inputs.extent0_;
    if (_e14 < _e16) {
        let _e22 = inputs.out_dim0_;
        let _e23 = (_e14 < _e22);
        if _e23 {
            let _e25 = inputs.out_offset;
            out[(_e25 + _e14)] = _e14;
        }
        chosen = _e23;
        chosen_1 = 1u;
        chosen_2 = _e14;
    } else {
        chosen = true;
        chosen_1 = 0u;
        chosen_2 = 0u;
    }
    let _e28 = chosen;
    let _e29 = chosen_1;
    let _e30 = chosen_2;
    if _e28 {
    } else {
        let _e32 = inputs.fault_offset;
        loop {
            let _e35 = atomicCompareExchangeWeak((&fault[_e32]), 0u, _e29);
            found = _e35.old_value;
            if (_e35.exchanged || (_e35.old_value != 0u)) {
                break;
            }
        }
        let _e40 = found;
        if ((_e40 == 0u) && !((_e29 == 0u))) {
            if (_e30 == 0u) {
            } else {
                atomicStore((&fault[(_e32 + 1u)]), _e30);
            }
            if (_e14 == 0u) {
            } else {
                atomicStore((&fault[(_e32 + 5u)]), _e14);
            }
        }
    }
    return;
}
