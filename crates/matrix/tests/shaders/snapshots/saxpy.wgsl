struct Inputs {
    first_group0_: u32,
    extent0_: u32,
    a: f32,
    y_dim0_: u32,
    x_dim0_: u32,
    x_offset: u32,
    y_offset: u32,
}

@group(0) @binding(0)
var<storage, read_write> y: array<f32>;
@group(0) @binding(1)
var<storage> x: array<f32>;
var<immediate> inputs: Inputs;

@compute @workgroup_size(64, 1, 1)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) item: u32) {
    let _e7 = inputs.first_group0_;
    let _e11 = (((_e7 + group.x) * 64u) + item);
    let _e13 = inputs.extent0_;
    if (_e11 < _e13) {
        let _e16 = inputs.a;
        let _e18 = inputs.y_dim0_;
        let _e21 = inputs.x_dim0_;
        if ((_e11 < _e18) && (_e11 < _e21)) {
            let _e25 = inputs.x_offset;
            let _e28 = x[(_e25 + _e11)];
            let _e31 = inputs.y_offset;
            let _e32 = (_e31 + _e11);
            let _e34 = y[_e32];
            y[_e32] = (_e34 + (_e16 * _e28));
        }
    }
    return;
}
