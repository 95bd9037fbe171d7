//! The key of the project that a folder belongs to, so that its clones and worktrees share a memory.
//!
//! Git's own files are read, and git is not run: a key must not depend on whether git is installed, or trusts the folder.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use sha2::{Digest, Sha256};

/// How many clones of local clones are followed to their origin.
const MAX_HOPS: usize = 8;

fn key(kind: &str, text: &str) -> String {
    format!("{kind}:{}", &hex::encode(Sha256::digest(text))[..24])
}

fn path_key(kind: &str, path: &Path) -> String {
    let text = path.components().collect::<PathBuf>().to_string_lossy().into_owned();
    key(kind, &if cfg!(windows) { text.replace('\\', "/").to_lowercase() } else { text })
}

/// The key of the repository that either folder is in, or else of the folder. With `probes` off, no file is looked at.
pub(crate) fn derive(project_dir: Option<&str>, cwd: Option<&str>, probes: bool) -> Option<String> {
    let absolute = |path: &str| crate::place::absolute(path.as_ref()).ok().filter(|_| probes);
    let of_repository = probes.then(|| repository(project_dir, cwd)).flatten().map(|git| repository_key(&git, 0));
    of_repository.or_else(|| cwd.or(project_dir).map(|path| path_key("cwd", &absolute(path).unwrap_or(path.into()))))
}

/// The keys that the repository had before it got a remote, and before it was one.
pub(crate) fn former(project_dir: Option<&str>, cwd: Option<&str>) -> Vec<String> {
    repository(project_dir, cwd).iter().flat_map(|git| ["path", "cwd"].map(|kind| path_key(kind, top(git)))).collect()
}

fn repository(project_dir: Option<&str>, cwd: Option<&str>) -> Option<PathBuf> {
    [project_dir, cwd].into_iter().flatten().find_map(|path| git_folder(&crate::place::absolute(path.as_ref()).ok()?))
}

/// The main worktree, or a bare repository itself.
fn top(git: &Path) -> &Path {
    git.parent().filter(|_| git.ends_with(".git")).unwrap_or(git)
}

/// Gives the `task` of a call that leaves this machine the key that its folders have here.
pub(crate) fn fill(arguments: &mut Value) {
    let Some(task) = arguments.get_mut("task") else { return };
    if let Some(decoded) = task.as_str().and_then(|text| serde_json::from_str(text).ok()) {
        *task = decoded;
    }
    let given = |name| task[name].as_str().map(str::trim).filter(|text: &&str| !text.is_empty());
    if let Some(key) = derive(given("project_dir"), given("cwd"), true).filter(|_| given("project_key").is_none()) {
        task["project_key"] = key.into();
    }
}

fn repository_key(git: &Path, hops: usize) -> String {
    let remote = remote(&fs::read_to_string(git.join("config")).unwrap_or_default());
    let of_remote = remote.and_then(|url| match normalize(&url) {
        Some(address) => Some(key("git", &address)),
        None if hops < MAX_HOPS => git_folder(&top(git).join(url.trim_start_matches("file://")))
            .map(|origin| repository_key(&origin, hops + 1)),
        None => None,
    });
    of_remote.unwrap_or_else(|| path_key("path", top(git)))
}

/// The folder that holds the repository's `config`, which all its worktrees share.
fn git_folder(start: &Path) -> Option<PathBuf> {
    let pointed = |file: PathBuf| {
        Some(file.parent()?.join(fs::read_to_string(&file).ok()?.trim().trim_start_matches("gitdir: ")))
    };
    let own = start.canonicalize().ok()?.ancestors().find_map(|folder| match folder.join(".git") {
        git if git.is_dir() => Some(git),
        _ if folder.join("HEAD").is_file() && folder.join("objects").is_dir() => Some(folder.into()),
        git => pointed(git),
    })?;
    pointed(own.join("commondir")).unwrap_or(own).canonicalize().ok()
}

/// The URL of `origin`, or else of the remote whose name comes first.
fn remote(config: &str) -> Option<String> {
    let (mut section, mut remotes) = (None, Vec::new());
    for line in config.lines().map(str::trim) {
        if let Some(header) = line.strip_prefix('[') {
            section = header
                .split_once('"')
                .filter(|(kind, _)| kind.trim().eq_ignore_ascii_case("remote"))
                .and_then(|(_, rest)| rest.split('"').next());
        } else if let Some((name, (_, url))) =
            section.zip(line.split_once('=').filter(|(key, _)| key.trim().eq_ignore_ascii_case("url")))
        {
            remotes.push((name, url.split(" #").next().unwrap_or(url).trim().trim_matches('"').replace("\\\\", "\\")));
        }
    }
    remotes.into_iter().min_by_key(|(name, _)| (*name != "origin", *name)).map(|(_, url)| url)
}

/// `host/path` in lower case. `None` for a path on this machine.
fn normalize(url: &str) -> Option<String> {
    let (authority, path) = match url.trim().split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => url.trim().split_once(':').filter(|(host, _)| host.len() > 1 && !host.contains('/'))?,
    };
    let host = authority.rsplit('@').next()?;
    let host = host
        .rsplit_once(':')
        .filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()))
        .map_or(host, |(host, _)| host);
    let address = format!("{host}/{}", path.trim_matches('/')).to_lowercase();
    (!host.is_empty()).then(|| address.trim_end_matches(".git").into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_remote_gives_one_key() {
        for url in [
            "git@Git.Example.org:Acme/Ledger.git",
            "https://me:pw@git.example.org:8443/acme/ledger.git/",
            "ssh://git@git.example.org/acme/ledger",
        ] {
            let config = format!(
                "[remote \"a\"]\n\turl = other:x\n[remote \"origin\"]\n\tfetch = x\n\turl = {url}\n[branch \"b\"]\n\turl = y"
            );
            assert_eq!(
                key("git", &normalize(&remote(&config).unwrap()).unwrap()),
                "git:fd7b01340e7bc5c30c1d694d",
                "{url}"
            );
        }
        assert_eq!(["/srv/a", "../a", "file:///srv/a", "C:/a"].map(normalize), [None, None, None, None]);
        assert_eq!(derive(Some("/x"), Some("/srv/scratch/"), false).unwrap(), "cwd:38cc05d3b9ac668250f3562a");
    }
}
