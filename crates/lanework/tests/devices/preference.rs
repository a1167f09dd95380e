//! What a `lanework.toml` may hold.

use std::path::Path;

use lanework::__select::{Api, Name, parse};
use lanework::{Error, Result};

use crate::assert_has;

fn names(bytes: &[u8]) -> Result<Vec<Name>> {
    let request = parse(Path::new("lanework.toml"), bytes)?;
    Ok(request.map_or(Vec::new(), |request| request.names))
}

/// Users have files like these, so no release may change what they mean.
#[test]
fn files_of_version_1_keep_their_meaning() {
    for text in [
        "version = 1\ndevice = [\"wgpu:1\", \"cpu\"]\n",
        "device = [\"wgpu:1\", \"cpu\"]",
        "\u{feff}device = ['wgpu:1', 'cpu']\r\nversion = 0x1\r\n",
        "# ours\n\n\t\"device\"=[ # in order\n \" WGPU : 1\",\n \"Cpu \",\n]\n",
    ] {
        assert_eq!(
            names(text.as_bytes()),
            Ok(vec![Name::Adapter(Api::Wgpu, 1), Name::Cpu]),
            "{text}"
        );
    }
    assert_eq!(names(b"device = \"gpu\""), Ok(vec![Name::Gpu]));
    assert_eq!(
        names(b"device = ['cuda', 'opencl:2']"),
        Ok(vec![Name::Api(Api::Cuda), Name::Adapter(Api::OpenCl, 2)])
    );
    for text in ["", "\u{feff}", "version = 1\n# device = \"gpu\"\n"] {
        assert_eq!(names(text.as_bytes()), Ok(vec![]));
    }
}

#[test]
fn a_bad_file_gets_its_line_and_the_cause() {
    for (bytes, line, cause) in [
        (
            &b"version = 1\ndevcie = \"cpu\"\na = 1"[..],
            2,
            "unknown key \"devcie\"",
        ),
        (
            b"\r\n\r\n[lanework]\r\ndevice = \"cpu\"",
            3,
            "unknown key \"lanework\"",
        ),
        (b"device = 1", 1, "must be a string, but is an integer"),
        (
            b"device = [\n\"cpu\",\ntrue]",
            3,
            "must be a string, but is a boolean",
        ),
        (
            b"[device]\nname = \"cpu\"",
            1,
            "must be a string, but is a table",
        ),
        (b"\ndevice = []", 2, "the list of devices is empty"),
        (
            b"device = [\"cpu\",\n\"abacus\"]",
            2,
            "no device named \"abacus\"\n  use one of: auto",
        ),
        (b"device = \"\"", 1, "no device named \"\""),
        (
            b"new = true\nversion = 2",
            2,
            "version 2 is newer than this Lanework",
        ),
        (b"version = 0", 1, "there is no version 0"),
        (b"version = \"1\"", 1, "must be an integer, but is a string"),
        (b"\xef\xbb\xbf\ndevice = cpu", 2, "not valid TOML"),
        (b"device = \"cpu\"\ndevice = \"gpu\"", 2, "duplicate key"),
        (
            b"device = \"cpu\"\n# caf\xe9\n",
            2,
            "the byte 0xe9 is not UTF-8",
        ),
        (b"\xff\xfed\0e\0", 1, "UTF-16"),
        (b"d\0e\0", 1, "UTF-16"),
        (b"version = 1\rdevice = 'cpu'\r", 1, "not with CR alone"),
        ("\ndevice\u{a0}= 'cpu'".as_bytes(), 2, r"replace '\u{a0}'"),
        ("device = “cpu”".as_bytes(), 1, "replace '“'"),
    ] {
        let error = names(bytes).unwrap_err();
        assert!(matches!(error, Error::File { .. }), "{error}");
        assert_has(&error.to_string(), &format!("lanework.toml:{line}: "));
        assert_has(&error.to_string(), cause);
    }
}

#[test]
fn deep_nesting_is_an_error() {
    let text = format!("device = {}{}", "[".repeat(100_000), "]".repeat(100_000));
    assert_has(
        &names(text.as_bytes()).unwrap_err().to_string(),
        "not valid TOML",
    );
}
