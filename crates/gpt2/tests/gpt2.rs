//! A tiny made-up model, and downloads from a made-up hub. `cargo xtask bench array gpt2 --peers` holds the real one to transformers.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

use lanework::array::Safetensors;
use lanework::prelude::*;
use lanework_gpt2::{Model, Result};

const CONFIG: &str = r#"{"n_layer": 2, "n_head": 2, "n_embd": 8, "n_positions": 12, "vocab_size": 3, "layer_norm_epsilon": 1e-5}"#;
const TOKENIZER: &str = r#"{"pre_tokenizer": {"type": "WhitespaceSplit"},
    "model": {"type": "WordLevel", "vocab": {"a": 0, "b": 1, "c": 2}, "unk_token": "a"}}"#;

fn write_model(folder: &Path, device: &Device) -> Result<()> {
    let mut shapes = vec![
        ("wte.weight".to_owned(), vec![3, 8]),
        ("wpe.weight".to_owned(), vec![12, 8]),
    ];
    let mut affine = |name: String, shape: &[usize]| {
        shapes.push((format!("{name}.weight"), shape.into()));
        shapes.push((format!("{name}.bias"), shape[shape.len() - 1..].into()));
    };
    affine("ln_f".into(), &[8]);
    for block in 0..2 {
        let parts: [(_, &[usize]); 6] = [
            ("ln_1", &[8]),
            ("attn.c_attn", &[8, 24]),
            ("attn.c_proj", &[8, 8]),
            ("ln_2", &[8]),
            ("mlp.c_fc", &[8, 32]),
            ("mlp.c_proj", &[32, 8]),
        ];
        parts
            .into_iter()
            .for_each(|(name, shape)| affine(format!("h.{block}.{name}"), shape));
    }
    let (mut rng, mut tensors) = (fastrand::Rng::with_seed(1), Vec::new());
    for (name, shape) in &shapes {
        let data = Vec::from_iter((0..shape.iter().product()).map(|_: usize| rng.f32() - 0.5));
        tensors.push((&**name, Array::upload(device, shape, &data)?));
    }
    let tensors = tensors.iter().map(|(name, array)| (*name, array));
    Safetensors::write(folder.join("model.safetensors"), tensors, &[])?;
    fs::write(folder.join("config.json"), CONFIG)?;
    Ok(fs::write(folder.join("tokenizer.json"), TOKENIZER)?)
}

#[test]
fn the_cache_gives_what_one_pass_does() -> Result<()> {
    let (folder, device) = (tempfile::tempdir()?, lanework::device_named("check")?);
    write_model(folder.path(), &device)?;
    let (model, tokens) = (
        Model::load(folder.path(), &device)?,
        [2, 0, 1, 1, 0, 2, 2, 1, 0, 0, 1, 2],
    );
    let all = model.logits(&model.converse()?.feed(&tokens)?)?;
    assert!(all.variance(0, 0)?.min(..)?.item()? > 1e-4, "{all}");
    let mut conversation = model.converse()?;
    for (place, token) in tokens.into_iter().enumerate() {
        let gap = (conversation.next_logits(&[token])? - all.at(0, place)?).abs();
        assert!(gap.max(..)?.item()? < 1e-5, "{gap}");
    }
    let error = |result: Result<Array>| result.unwrap_err().to_string();
    assert!(error(conversation.feed(&[0])).contains("takes 12 tokens"));
    assert!(error(model.converse()?.feed(&[3])).contains("no token 3"));

    fs::write(
        folder.path().join("config.json"),
        CONFIG.replace("\"n_embd\": 8", "\"n_embd\": 4"),
    )?;
    let error = Model::load(folder.path(), &device)
        .err()
        .unwrap()
        .to_string();
    assert!(
        error.contains("[3, 8]") && error.contains("[3, 4]"),
        "{error}"
    );
    Ok(())
}

#[test]
fn a_download_that_breaks_off_is_an_error_and_is_made_again() -> Result<()> {
    let (hub, cache) = (tempfile::tempdir()?, tempfile::tempdir()?);
    write_model(hub.path(), &lanework::device_named("check")?)?;
    let server = TcpListener::bind("127.0.0.1:0")?;
    let (endpoint, files) = (
        format!("http://{}", server.local_addr()?),
        hub.path().to_owned(),
    );
    std::thread::spawn(move || -> std::io::Result<()> {
        for (number, stream) in server.incoming().take(4).enumerate() {
            let mut stream = stream?;
            let lines = BufReader::new(&stream)
                .lines()
                .map_while(std::io::Result::ok);
            let request = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
            let name = request[0]
                .strip_prefix("GET /some/model/resolve/main/")
                .unwrap();
            let bytes = fs::read(files.join(name.split(' ').next().unwrap()))?;
            write!(
                stream,
                "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n",
                bytes.len()
            )?;
            stream.write_all(&bytes[..if number == 2 { 100 } else { bytes.len() }])?;
        }
        Ok(())
    });
    let run = || {
        Command::new(env!("CARGO_BIN_EXE_gpt2"))
            .args([
                "b c",
                "--model",
                "some/model",
                "--tokens",
                "3",
                "--temperature",
                "0.5",
            ])
            .env_clear()
            .envs([("HF_ENDPOINT", &*endpoint), ("LANEWORK_DEVICE", "check")])
            .env("XDG_CACHE_HOME", cache.path())
            .output()
    };
    let broken = run()?;
    assert!(
        !broken.status.success() && String::from_utf8(broken.stderr)?.contains("cannot download")
    );
    assert_eq!(
        fs::read_dir(cache.path().join("lanework/models/some/model"))?.count(),
        2
    );
    let whole = run()?;
    let text = String::from_utf8(whole.stdout)?;
    assert!(
        text.starts_with("b c ") && text.split(' ').count() == 5,
        "{text}{}",
        String::from_utf8(whole.stderr)?
    );
    Ok(())
}
