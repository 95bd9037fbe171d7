//! Fetching a model's two files from the hub, which `HF_ENDPOINT` can name. A file gets its name only once it is whole.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use relive_projections::{Error, Result};

use super::onnx::{TOKENIZER, WEIGHTS};
use crate::limits::{DOWNLOAD_PATIENCE, MAX_MODEL_BYTES};

pub(super) fn is_whole(folder: &Path) -> bool {
    [TOKENIZER, WEIGHTS].iter().all(|file| folder.join(file).is_file())
}

/// One process fetches, and the others wait for it.
pub(super) fn fetch(name: &str, folder: &Path, progress: &mut dyn FnMut(u64, u64)) -> Result<()> {
    let lock = fs::create_dir_all(folder.join("onnx")).and_then(|()| File::create(folder.join("lock")));
    let _held = lock.and_then(|file| file.lock().map(|()| file)).map_err(Error::io("write", folder))?;
    let hub = std::env::var("HF_ENDPOINT")
        .ok()
        .filter(|url| !url.is_empty())
        .unwrap_or_else(|| "https://huggingface.co".into());
    for file in [TOKENIZER, WEIGHTS].into_iter().filter(|file| !folder.join(file).is_file()) {
        let (url, part) = (format!("{}/{name}/resolve/main/{file}", hub.trim_end_matches('/')), folder.join("part"));
        let fetched = get(&url, &part, progress).and_then(|()| fs::rename(&part, folder.join(file)));
        fetched.inspect_err(|_| drop(fs::remove_file(&part))).map_err(|cause| {
            let cause =
                format!("the download of {file} of the embedding model {name} failed: {}", crate::net::explain(&cause));
            Error::invalid(
                cause,
                "it is tried again; `relive model pull` does that now, and search works on words meanwhile",
            )
        })?;
    }
    Ok(())
}

fn get(url: &str, path: &Path, progress: &mut dyn FnMut(u64, u64)) -> io::Result<()> {
    crate::net::prepare();
    let client = reqwest::blocking::Client::builder().timeout(DOWNLOAD_PATIENCE).build();
    let response = client.and_then(|client| client.get(url).send()?.error_for_status());
    let mut response = response.map_err(|cause| io::Error::other(cause.without_url()))?;
    let (total, mut file, mut done) = (response.content_length(), File::create(path)?, 0);
    let mut buffer = vec![0; 64 << 10];
    loop {
        match response.read(&mut buffer)? {
            0 => return file.sync_all(),
            _ if done > MAX_MODEL_BYTES => {
                return Err(io::Error::other(format!("it is over {} GiB", MAX_MODEL_BYTES >> 30)));
            }
            count => file.write_all(&buffer[..count]).map(|()| done += count as u64)?,
        }
        progress(done, total.unwrap_or(done));
    }
}
