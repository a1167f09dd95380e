//! Finds a model's files, and downloads those of the Hugging Face hub once.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs, io};

use indicatif::{ProgressBar, ProgressStyle};
use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

/// The errors say what is wrong with a name, a file or a download.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// A folder that exists, or else the one to which these files of the model `OWNER/NAME` have been downloaded. `HF_ENDPOINT` names
/// another hub.
pub fn folder_of(model: &str, files: &[&str]) -> Result<PathBuf> {
    if Path::new(model).is_dir() {
        return Ok(model.into());
    }
    let is_name = |part: &str| {
        part.starts_with(char::is_alphanumeric)
            && part
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    if !model
        .split_once('/')
        .is_some_and(|(owner, name)| is_name(owner) && is_name(name))
    {
        return Err(
            format!("`{model}` is neither a folder nor a name of the form `OWNER/NAME`").into(),
        );
    }
    let caches = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|folder| folder.is_absolute());
    let caches = caches.or_else(|| Some(env::home_dir()?.join(".cache")));
    let folder = caches
        .ok_or("there is no home folder to download to")?
        .join("lanework/models")
        .join(model);
    let hub = env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
    for file in files.iter().filter(|file| !folder.join(file).is_file()) {
        let url = format!("{}/{model}/resolve/main/{file}", hub.trim_end_matches('/'));
        download(&url, &folder, file).map_err(|error| {
            format!(
                "cannot download {url}: {error}\n  name a folder that holds {}",
                files.join(", ")
            )
        })?;
    }
    Ok(folder)
}

/// The file appears only when it is whole.
fn download(url: &str, folder: &Path, file: &str) -> Result<()> {
    #[expect(
        deprecated,
        reason = "the other provider takes minutes to build, and the files are public"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(provider));
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_recv_body(Some(Duration::from_secs(3600)));
    let body = config.build().new_agent().get(url).call()?.into_body();
    let bar = body
        .content_length()
        .map_or_else(ProgressBar::no_length, ProgressBar::new);
    let style =
        ProgressStyle::with_template("{msg:18} {wide_bar} {bytes}/{total_bytes}, {eta} left")?;
    let bar = bar.with_style(style).with_message(file.to_owned());
    if bar.is_hidden() {
        eprintln!("Downloading {url}");
    }
    fs::create_dir_all(folder)?;
    let mut part = tempfile::NamedTempFile::new_in(folder)?;
    io::copy(&mut bar.wrap_read(body.into_reader()), &mut part)?;
    part.persist(folder.join(file))?;
    bar.finish();
    Ok(())
}
