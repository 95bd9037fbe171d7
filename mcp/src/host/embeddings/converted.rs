//! A BERT model in the form that opens at once. It is converted when it is first used, and the result is
//! kept. Any other model is left to [`onnx`](super::onnx).

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use relive_embed::{Cause, Encoder};
use relive_log::Guarded;
use relive_projections::Result;
use relive_projections::search::Embedder;
use relive_projections::text::clip;
use sha2::{Digest, Sha256};

use super::onnx::{
    self, MAX_CHARS, MAX_TOKENS, MULTILINGUAL_TOKENS, Model, TOKENIZER, failed, unit,
};
use super::pooling::{self, Mode};

/// The end of a model's id. It changes whenever the arithmetic does.
const ARITHMETIC: &str = "bytes1";

const RECENT_TEXTS: usize = 8;

const FILE_START: &str = "encoder-";

/// A conversion is used if it agrees this well with its original on these texts.
const LEAST_COSINE: f32 = 0.995;
const TRIALS: [&str; 3] = [
    "Staging listens on port 5433, and the deploy script retries twice before it gives up.",
    "Größe überprüfen: NullPointerException in café_menu.rs",
    "数据库 連接 fails",
];

pub(super) struct Converted {
    id: String,
    encoder: Encoder,
    /// The map that the encoder reads, unless it is in memory.
    map: Option<Arc<Guarded>>,
    modes: Vec<Mode>,
    folder: PathBuf,
    /// The tokens and the vectors of the last texts. A new memory is compared with the others as a
    /// question, and is embedded as a passage some questions later.
    recent: Mutex<VecDeque<(Vec<u32>, Vec<f32>)>>,
    original: OnceLock<Option<Arc<Model>>>,
}

struct Shared(Arc<Guarded>);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        self.0.bytes()
    }
}

/// The model in `folder`. A conversion is kept in that folder if it `is_ours`, and otherwise in the
/// user's cache.
pub(super) fn load(folder: &Path, is_ours: bool) -> Result<Arc<dyn Embedder>> {
    let original = || Ok(Arc::new(Model::load(folder)?) as Arc<dyn Embedder>);
    let Ok(name) = file_name(folder) else {
        return original();
    };
    let beside = folder.join(&name);
    let cached = dirs::cache_dir().map(|cache| cache.join("relive/encoders").join(&name));
    for file in [&beside].into_iter().chain(&cached) {
        // An empty one says that it has been tried.
        if file.metadata().is_ok_and(|file| file.len() == 0) {
            return original();
        }
        if let Ok(converted) = Converted::open(folder, file) {
            return Ok(Arc::new(converted));
        }
    }

    let bytes = convert(folder);
    let model = Model::load(folder)?;
    let trial = bytes.and_then(|bytes| Converted::new(folder, Encoder::new(bytes)?, None));
    let converted = trial.ok().filter(|converted| converted.agrees_with(&model));
    let file = if is_ours { Some(beside) } else { cached };
    let bytes = converted.as_ref().map(|it| it.encoder.bytes());
    // Where it cannot be kept, it is made again the next time.
    let is_kept = |file: &PathBuf| keep(file, bytes.unwrap_or_default(), is_ours).is_ok();
    let kept = file
        .filter(is_kept)
        .and_then(|file| Converted::open(folder, &file).ok());
    Ok(match kept.or(converted) {
        Some(converted) => Arc::new(converted),
        None => Arc::new(model),
    })
}

/// It changes with the model's files, which are not read for it.
fn file_name(folder: &Path) -> io::Result<String> {
    let mut stamp = Sha256::new_with_prefix(ARITHMETIC);
    for file in [onnx::weights_in(folder), folder.join(TOKENIZER)] {
        let facts = file.metadata()?;
        stamp.update(file.canonicalize()?.as_os_str().as_encoded_bytes());
        stamp.update(format!("{} {:?}", facts.len(), facts.modified()?));
    }
    Ok(format!(
        "{FILE_START}{}",
        hex::encode(&stamp.finalize()[..8])
    ))
}

fn convert(folder: &Path) -> Result<Vec<u8>, Cause> {
    let weights = onnx::weights_in(folder);
    let tokenizer = fs::read(folder.join(TOKENIZER))?;
    let label = onnx::id_of_files(&fs::read(&weights)?, &tokenizer);
    relive_embed::convert(File::open(weights)?, &tokenizer, &label)
}

fn keep(file: &Path, bytes: &[u8], is_alone: bool) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder)?;
    for entry in fs::read_dir(folder)?.flatten().filter(|_| is_alone) {
        if entry.file_name().to_string_lossy().starts_with(FILE_START) {
            fs::remove_file(entry.path()).ok();
        }
    }
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    draft.persist(file)?;
    Ok(())
}

impl Converted {
    fn open(folder: &Path, file: &Path) -> Result<Self, Cause> {
        let map = Arc::new(Guarded::new(&File::open(file)?)?);
        Self::new(folder, Encoder::new(Shared(map.clone()))?, Some(map))
    }

    fn new(folder: &Path, encoder: Encoder, map: Option<Arc<Guarded>>) -> Result<Self, Cause> {
        let modes = pooling::modes(folder)?;
        Ok(Self {
            id: format!(
                "{}-{ARITHMETIC}",
                onnx::with_pooling(encoder.label(), &modes)
            ),
            encoder,
            map,
            modes,
            folder: folder.into(),
            recent: Mutex::default(),
            original: OnceLock::new(),
        })
    }

    fn agrees_with(&self, model: &Model) -> bool {
        TRIALS
            .iter()
            .all(|text| match (self.embed(text), model.embed(text)) {
                (Ok(own), Ok(theirs)) if own.len() == theirs.len() => {
                    own.iter().zip(theirs).map(|(a, b)| a * b).sum::<f32>() >= LEAST_COSINE
                }
                _ => false,
            })
    }

    /// The vector of as much of `text` as the model reads, and the rest of it.
    fn run<'t>(&self, text: &'t str) -> Result<(Vec<f32>, &'t str), Cause> {
        let start = clip(text, MAX_CHARS);
        let tokens = self.encoder.tokens(start, MAX_TOKENS)?;
        let end = text.ceil_char_boundary(tokens.rest.unwrap_or(start.len()).max(1));
        let rest = &text[end..];
        if let Some((_, vector)) = self.recent.lock().iter().find(|it| it.0 == tokens.ids) {
            return Ok((vector.clone(), rest));
        }
        let states = self.encoder.states(&tokens.ids)?;
        if self.map.as_ref().is_some_and(|map| map.is_cut()) {
            return Err("another program has cut its file short".into());
        }
        let vector = unit(pooling::pool(&self.modes, &states, self.encoder.width()));
        let mut recent = self.recent.lock();
        recent.truncate(RECENT_TEXTS - 1);
        recent.push_front((tokens.ids, vector.clone()));
        Ok((vector, rest))
    }
}

impl Embedder for Converted {
    fn id(&self) -> &str {
        &self.id
    }

    fn embed(&self, text: &str) -> Result<Vec<f32>> {
        Ok(self.run(text).map_err(failed)?.0)
    }

    fn embed_whole(&self, mut text: &str) -> Result<Vec<Vec<f32>>> {
        let mut vectors = Vec::new();
        loop {
            let (vector, rest) = self.run(text).map_err(failed)?;
            vectors.push(vector);
            text = rest;
            if text.trim().is_empty() {
                return Ok(vectors);
            }
        }
    }

    fn is_multilingual(&self) -> bool {
        self.encoder.vocabulary_size() >= MULTILINGUAL_TOKENS
    }

    /// A run may have had the model as it is in ONNX.
    fn as_recorded(&self, id: &str) -> Option<Arc<dyn Embedder>> {
        if !id.starts_with(self.encoder.label()) {
            return None;
        }
        let load = || Model::load(&self.folder).ok().map(Arc::new);
        let original = self.original.get_or_init(load).clone()?;
        if original.id() == id {
            return Some(original);
        }
        original.as_recorded(id)
    }
}
