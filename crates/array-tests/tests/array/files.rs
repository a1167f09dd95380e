//! `.npy` and `.safetensors` files, and the `ndarray` crate's arrays. NumPy and `safetensors` for Python wrote the fixtures.

use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use lanework::array::{Dynamic, Safetensors};
use lanework::prelude::*;
use lanework::{Error, Result};
use ndarray::{ArrayD, s};

use crate::support::*;

tests![
    numpys_files_are_read,
    npy_files_come_back,
    damaged_npy_files_are_refused,
    pythons_safetensors_are_read,
    safetensors_come_back,
    damaged_safetensors_are_refused,
    large_arrays_pass_in_parts,
    a_failed_write_loses_nothing,
    ndarrays_of_any_strides_come_back,
];

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/{name}"))
}

fn npy(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let text = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}\n");
    let len = (text.len() as u16).to_le_bytes();
    [b"\x93NUMPY\x01\x00", &len[..], text.as_bytes(), data].concat()
}

fn safetensors(header: &str, data: &[u8]) -> Vec<u8> {
    let len = (header.len() as u64).to_le_bytes();
    [&len[..], header.as_bytes(), data].concat()
}

fn numpys_files_are_read(device: &Device) -> Result<()> {
    let fortran = Array::<i32>::read_npy(device, fixture("fortran_big_endian.npy"))?;
    assert_eq!(fortran.shape()?, [2, 3, 4]);
    assert_eq!(fortran.to_vec()?, Vec::from_iter(0..24));
    let number = Array::<f32>::read_npy(device, fixture("number.npy"))?;
    assert_eq!((number.rank()?, number.item()?), (0, 2.5));
    let empty = Array::<Dynamic>::read_npy(device, fixture("empty.npy"))?;
    assert_eq!(empty.typed::<f32>()?.shape()?, [3, 0, 2]);
    let bools = Array::<bool>::read_npy(device, fixture("bool.npy"))?;
    assert_eq!(bools.to_vec()?, [true, false, true]);
    let halves = Array::<f16>::read_npy(device, fixture("half_version_3.npy"))?;
    assert_eq!(halves.to_vec()?, [1.5, -2.0, 65504.0].map(f16::from_f32));

    let old = Array::<bool>::from_npy_bytes(device, &npy("'|b1'", "(2L,)", &[0, 7]))?;
    assert_eq!(old.raw()?.to_bytes()?, [0, 1]);
    let wrong = Array::<i32>::read_npy(device, fixture("number.npy"));
    assert_error(wrong, &["number.npy", "must hold `i32`, but holds `f32`"]);
    Ok(())
}

fn npy_files_come_back(device: &Device) -> Result<()> {
    let (mut rng, folder) = (Rng::with_seed(1), tempfile::tempdir().unwrap());
    let path = folder.path().join("x.npy");
    for shape in SHAPES {
        let x = floats(&mut rng, shape);
        for array in layouts(device, &x)? {
            array.write_npy(&path)?;
            assert_eq!(fs::read(&path).unwrap(), array.to_npy_bytes()?);
            assert_same(&Array::read_npy(device, &path)?, &x)?;
        }
    }
    let brain = Array::upload(device, 1, &[bf16::ONE])?;
    assert_error(brain.to_npy_bytes(), &["write_npy", "bf16"]);
    Ok(())
}

fn damaged_npy_files_are_refused(device: &Device) -> Result<()> {
    let read = |bytes: &[u8]| Array::<Dynamic>::from_npy_bytes(device, bytes);
    let whole = fs::read(fixture("fortran_big_endian.npy")).unwrap();
    for len in 0..whole.len() {
        assert_error(read(&whole[..len]), &["cut short"]);
    }
    let nested = format!("{}{}", "(".repeat(200), ")".repeat(200));
    for (descr, shape, reason) in [
        ("'<f4'", "(1000000000000,)", "byte 4000000000"),
        ("'<f8'", "(4294967296, 4294967295)", "cut short"),
        ("'<f4'", "(4294967296, 4294967296)", "overflows"),
        ("'<f4'", "(0, 4294967296, 4294967296)", "overflows"),
        ("'<f4'", "(99999999999999999999999,)", "overflows"),
        ("'<f4'", "(0, 9223372036854775807)", "no array can have"),
        ("'<f4'", "(1, 1, 1, 1, 1, 1, 1, 1, 1)", "no array can have"),
        ("'<f4'", "(-1,)", "not valid"),
        ("'<f4'", &nested, "not valid"),
        ("'<f3'", "(1,)", "not valid"),
        ("'<c8'", "(1,)", "'<c8'"),
        ("'|O'", "(1,)", "'|O'"),
        ("[('a', '<f4')]", "(1,)", "records"),
    ] {
        assert_error(read(&npy(descr, shape, &[0; 8])), &[reason]);
    }
    assert_error(read(b"\x93NUMPY\x02\x00\xff\xff\xff\xff"), &["cut short"]);
    assert_error(read(b"\x93NUMPY\x04\x00\0\0\0\0"), &["version 4.0"]);
    for (name, reason) in [
        ("mixed.safetensors", "no `.npy` file"),
        ("absent.npy", "cannot be read"),
        (".", "no regular file"),
    ] {
        let path = fixture(name);
        let result = Array::<f32>::read_npy(device, &path);
        assert!(matches!(&result, Err(Error::File { path: Some(at), .. }) if *at == path));
        assert_error(result, &[path.to_str().unwrap(), reason]);
    }
    Ok(())
}

fn pythons_safetensors_are_read(device: &Device) -> Result<()> {
    let file = Safetensors::open(fixture("mixed.safetensors"))?;
    assert!((file.names()).eq(["complex", "mask", "none", "step", "weight"]));
    assert_eq!(file.metadata()["format"], "np");
    assert_eq!(file.shape("weight"), Some(&[3, 4][..]));
    let weight = file.read::<f32>(device, "weight")?;
    assert_eq!(weight.to_vec()?, Vec::from_iter((0..12).map(|x| x as f32)));
    assert_error(file.read::<f32>(device, "bias"), &["no tensor `bias`"]);
    assert_error(file.read::<f32>(device, "step"), &["`step`", "`i32`"]);

    let rows = |name, rows| file.read_rows::<f32>(device, name, rows);
    assert_eq!(rows("weight", 1..3)?.to_vec()?, weight.to_vec()?[4..]);
    assert_eq!(rows("weight", 3..3)?.shape()?, [0, 4]);
    assert_error(rows("weight", 2..4), &["[3, 4]", "no rows 2..4"]);

    let all = file.read_all(device)?;
    assert_eq!(all["step"].clone().typed::<i32>()?.item()?, 7);
    assert_eq!(all["none"].shape()?, [0, 2]);
    assert_eq!(all["mask"].raw()?.to_bytes()?, [1, 0, 1]);
    assert_error(all["complex"].shape(), &["mixed.safetensors", "C64"]);
    Ok(())
}

fn safetensors_come_back(device: &Device) -> Result<()> {
    let mut rng = Rng::with_seed(2);
    let inputs = SHAPES.map(|shape| floats(&mut rng, shape));
    let bytes = Array::upload(device, 3, &[1_u8, 2, 3])?.into_dynamic();
    let mut tensors = vec![("\"bytes\"\n".to_owned(), bytes)];
    for (index, x) in inputs.iter().enumerate() {
        tensors.push((index.to_string(), strided(device, x)?.into_dynamic()));
    }
    let written = Safetensors::to_bytes(tensors.iter().map(|(k, x)| (k, x)), &[("a", "b")])?;
    let file = Safetensors::from_bytes(&written)?;
    assert_eq!(file.metadata()["a"], "b");
    assert_eq!(file.read::<u8>(device, &tensors[0].0)?.to_vec()?, [1, 2, 3]);
    for (index, x) in inputs.iter().enumerate() {
        assert_same(&file.read(device, &index.to_string())?, x)?;
    }
    let x = &tensors[0].1;
    let nothing = Safetensors::to_bytes([("x", x)].into_iter().take(0), &[])?;
    assert_eq!(Safetensors::from_bytes(&nothing)?.names().len(), 0);
    assert_error(Safetensors::to_bytes([("x", x), ("x", x)], &[]), &["taken"]);
    assert_error(
        Safetensors::to_bytes([("__metadata__", x)], &[]),
        &["taken"],
    );
    Ok(())
}

fn damaged_safetensors_are_refused(_: &Device) -> Result<()> {
    let whole = fs::read(fixture("mixed.safetensors")).unwrap();
    for len in 0..whole.len() {
        assert_error(Safetensors::from_bytes(&whole[..len]), &["cut short"]);
    }
    for (shape, offsets, reason) in [
        ("[1000000000000]", "[0, 4000000000000]", "cut short"),
        ("[4294967296, 4294967296]", "[0, 8]", "overflow"),
        ("[3]", "[0, 8]", "not valid"),
        ("[1]", "[4, 8]", "offset"),
        ("[-2]", "[0, 8]", "not valid"),
        ("[1]", "[0, 4]", "4 bytes after"),
    ] {
        let header =
            format!(r#"{{"x":{{"dtype":"F32","shape":{shape},"data_offsets":{offsets}}}}}"#);
        let bytes = safetensors(&header, &[0; 8]);
        assert_error(Safetensors::from_bytes(&bytes), &[reason]);
    }
    let endless = [&u64::MAX.to_le_bytes()[..], b"{}"].concat();
    assert_error(Safetensors::from_bytes(&endless), &["cut short"]);
    let other = Safetensors::open(fixture("bool.npy"));
    assert_error(other, &["bool.npy", "no safetensors file"]);
    Ok(())
}

fn large_arrays_pass_in_parts(device: &Device) -> Result<()> {
    let elements = Vec::from_iter(0..(1_u32 << 20) + 131);
    let bytes = Array::upload(device, elements.len(), &elements)?.to_npy_bytes()?;
    assert!(Array::<u32>::from_npy_bytes(device, &bytes)?.to_vec()? == elements);
    Ok(())
}

fn a_failed_write_loses_nothing(device: &Device) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x.safetensors");
    let good = Array::upload(device, 2, &[1, 2])?;
    Safetensors::write(&path, [("a", &good)], &[])?;
    let before = fs::read(&path).unwrap();

    // Only reading it shows the fault, and by then the first tensor is written.
    let faulty = &good / Array::upload(device, 2, &[1, 0])?;
    let failed = Safetensors::write(&path, [("a", &good), ("b", &faulty)], &[]);
    assert!(matches!(failed, Err(Error::Fault(_))), "{failed:?}");
    assert_eq!(fs::read(&path).unwrap(), before);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    assert_error(good.write_npy(folder.path()), &["no regular file"]);
    let nowhere = folder.path().join("absent/x.npy");
    assert_error(good.write_npy(nowhere), &["x.npy", "cannot be written"]);

    #[cfg(unix)]
    {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let link = folder.path().join("link");
        symlink("x.safetensors", &link).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        good.write_npy(&link)?;
        assert!(link.is_symlink());
        assert_eq!(fs::read(&path).unwrap(), good.to_npy_bytes()?);
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    Ok(())
}

fn ndarrays_of_any_strides_come_back(device: &Device) -> Result<()> {
    let mut rng = Rng::with_seed(3);
    let there_and_back = |x: ndarray::ArrayViewD<f32>| {
        assert_eq!(Array::from_ndarray(device, &x)?.to_ndarray()?, x);
        Ok::<_, Error>(())
    };
    for shape in SHAPES {
        let x = floats(&mut rng, shape);
        there_and_back(x.view())?;
        there_and_back(x.t())?;
        assert_eq!(strided(device, &x)?.to_ndarray()?, x);
    }
    let x = floats(&mut rng, &[7, 67]);
    there_and_back(x.slice(s![..;-2, 3..;5]).into_dyn())?;
    there_and_back(x.broadcast(vec![3, 7, 67]).unwrap())?;
    let deep = ArrayD::<f32>::zeros(vec![1; 9]);
    assert_error(Array::from_ndarray(device, &deep), &["more than 8 axes"]);
    Ok(())
}
