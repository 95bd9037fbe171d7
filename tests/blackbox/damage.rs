//! Damage and tampering are found and named, and never made worse.

use std::fs;
use std::io::{Seek, SeekFrom, Write};
use std::ops::Range;

use relive_log::{Draft, Log, Options};
use serde_json::json;

use crate::sandbox::{Sandbox, assert_says, copy_folder, files};

const PREAMBLE: usize = 76;

fn number_at(bytes: &[u8], offset: usize) -> u32 {
    u32::from_le_bytes(bytes[offset..][..4].try_into().unwrap())
}

/// Where each frame of a raw segment lies.
fn frames(segment: &[u8]) -> Vec<Range<usize>> {
    let mut frames = Vec::new();
    let mut start = PREAMBLE;
    loop {
        let length = number_at(segment, start + 4) as usize;
        if length == 0 {
            return frames;
        }
        frames.push(start..start + length);
        start += length;
    }
}

fn with_notes(count: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut client = sandbox.serve(&[]);
    for number in 0..count {
        client.create(&format!("n{number}"), "the original text");
    }
    sandbox
}

fn contents(sandbox: &Sandbox) -> Vec<Vec<u8>> {
    sandbox
        .segments()
        .iter()
        .map(|file| fs::read(file).unwrap())
        .collect()
}

#[test]
fn a_flipped_bit_is_named_and_nothing_is_cut_off() {
    let sandbox = with_notes(50);
    let file = sandbox.segments().remove(0);
    let sound = contents(&sandbox).remove(0);
    let tenth = frames(&sound)[9].clone();
    for at in [tenth.start + 4, tenth.start + 7, tenth.end - 40] {
        let mut bytes = sound.clone();
        bytes[at] ^= 0x10;
        fs::write(&file, &bytes).unwrap();
        let report = sandbox.run(&["verify", "--json"]);
        let problem = &report.json()["problems"][0];
        assert_eq!(report.code, 1);
        assert_eq!(problem["seq"], 10);
        assert_eq!(problem["offset"], json!(tenth.start));
        let name = file.file_name().unwrap().to_str().unwrap();
        let mut client = sandbox.serve(&[]);
        for refusal in [
            client.refusal("create_entity", json!({"type": "note"})),
            sandbox.fails(&["compact"]),
        ] {
            assert_says(&refusal, &[name, "seq 10", &tenth.start.to_string()]);
        }
        assert!(contents(&sandbox) == [bytes]);
    }
    fs::write(&file, sound).unwrap();
    assert_eq!(sandbox.json(&["status"])["entities"], 50);
}

#[test]
fn a_commit_that_was_cut_off_is_reported_and_set_aside() {
    let sandbox = with_notes(2);
    let control = fs::read(sandbox.store().join("log/control")).unwrap();
    let before = sandbox.seq() as usize;
    sandbox.serve(&[]).create("cut", "never acknowledged");
    let whole = contents(&sandbox).remove(0);
    let start = frames(&whole)[before].start;
    let end = frames(&whole).last().unwrap().end;
    for cut in (start + 9..end - 4).step_by(67) {
        let copy = Sandbox::empty();
        copy_folder(&sandbox.store(), &copy.store());
        fs::write(
            &copy.segments()[0],
            [&whole[..cut], &vec![0; whole.len() - cut]].concat(),
        )
        .unwrap();
        copy.write(".relive/log/control", &control);
        let write = copy.run(&["call", "create_entity", r#"{"type": "note", "id": "new"}"#]);
        assert_says(&write.stderr, &["warning", ".torn"]);
        assert_eq!(copy.json(&["status"])["entities"], 3);
        copy.ok(&["show", "new"]);
        copy.ok(&["verify"]);
    }
}

#[test]
fn the_far_end_of_a_commit_that_was_cut_off_is_set_aside_on_the_disk_or_not() {
    for is_on_disk in [false, true] {
        let sandbox = with_notes(2);
        let mut segment = fs::File::options()
            .write(true)
            .open(&sandbox.segments()[0])
            .unwrap();
        segment.seek(SeekFrom::End(-100_000)).unwrap();
        segment.write_all(b"a stray page").unwrap();
        if is_on_disk {
            segment.sync_all().unwrap();
        }
        let write = sandbox.run(&["call", "create_entity", r#"{"type": "note", "id": "new"}"#]);
        assert_says(&write.stderr, &["warning", ".torn"]);
        assert!(!contents(&sandbox)[0].windows(5).any(|it| it == b"stray"));
        sandbox.ok(&["verify"]);
    }
}

#[test]
fn an_edit_with_its_checksum_mended_fails_verification() {
    let sandbox = with_notes(5);
    let mut bytes = contents(&sandbox).remove(0);
    let frame = frames(&bytes)[3].clone();
    let at = bytes[frame.clone()]
        .windows(8)
        .position(|word| word == b"original")
        .unwrap();
    bytes[frame.start + at..][..8].copy_from_slice(b"tampered");
    let mut crc = crc32fast::Hasher::new_with_initial(number_at(&bytes, frame.start - 32));
    crc.update(&bytes[frame.start + 4..frame.end]);
    bytes[frame.start..][..4].copy_from_slice(&crc.finalize().to_le_bytes());
    fs::write(&sandbox.segments()[0], bytes).unwrap();
    assert_says(&sandbox.ok(&["show", "n1"]), &["tampered"]);
    assert_eq!(
        sandbox.run(&["verify", "--json"]).json()["problems"][0]["seq"],
        4
    );
}

#[test]
fn swapped_segments_fail_verification() {
    let sandbox = Sandbox::new();
    for id in ["a", "b", "c"] {
        sandbox.serve(&[]).create(id, "text");
        sandbox.ok(&["compact"]);
    }
    let files = sandbox.segments();
    let bytes = contents(&sandbox);
    fs::write(&files[1], &bytes[2]).unwrap();
    fs::write(&files[2], &bytes[1]).unwrap();
    assert_eq!(sandbox.run(&["verify", "--json"]).json()["ok"], false);
}

#[test]
fn a_saved_head_outlives_compaction_and_finds_dropped_commits() {
    let sandbox = with_notes(3);
    let earlier = Sandbox::empty();
    copy_folder(&sandbox.store(), &earlier.store());
    sandbox.serve(&[]).create("last", "text");
    let head = sandbox.ok(&["head"]);
    sandbox.ok(&["compact"]);
    sandbox.ok(&["verify", "--against", head.trim()]);
    earlier.ok(&["verify"]);
    assert_eq!(earlier.run(&["verify", "--against", head.trim()]).code, 1);
    earlier.serve(&[]).create("last", "text");
    assert_eq!(earlier.run(&["verify", "--against", head.trim()]).code, 1);
}

#[test]
fn a_store_from_a_newer_version_is_refused_and_left_alone() {
    let sandbox = with_notes(1);
    let file = sandbox.segments().remove(0);
    let sound = contents(&sandbox).remove(0);
    let mut newer = sound.clone();
    newer[8] += 1;
    fs::write(&file, &newer).unwrap();
    assert_says(&sandbox.fails(&["status"]), &["format 2", "upgrade"]);
    assert_says(
        &sandbox
            .serve(&[])
            .refusal("create_entity", json!({"type": "note"})),
        &["upgrade"],
    );
    assert!(contents(&sandbox) == [newer]);

    fs::write(&file, sound).unwrap();
    Log::open(sandbox.store().join("log"), Options::default())
        .unwrap()
        .append(&[Draft::new(999, b"?")])
        .unwrap();
    assert_says(&sandbox.fails(&["show", "n0"]), &["kind 999", "upgrade"]);
    sandbox.ok(&["verify"]);
}

#[test]
fn a_cache_that_is_damaged_or_from_another_store_changes_no_answer() {
    let filled = |word: &str| {
        let sandbox = Sandbox::new();
        let line = |n| {
            let entity = json!({
                "type": "entity",
                "name": format!("e{n}"),
                "entityType": "t",
                "observations": [format!("{word} {}", n % 7)],
            });
            format!("{entity}\n")
        };
        sandbox.write("memory.jsonl", (0..1200).map(line).collect::<String>());
        sandbox.ok(&["import", "memory.jsonl"]);
        sandbox
    };
    let sandbox = filled("apple");
    let other = filled("pear");
    let answers = || (sandbox.json(&["search", "apple 3"]), sandbox.state_digest());
    let expected = answers();
    let cache = sandbox.store().join("cache");
    assert!(files(&cache).len() > 5);
    for file in files(&cache) {
        let mut bytes = fs::read(&file).unwrap();
        if let Some(byte) = bytes.get_mut(90) {
            *byte ^= 1;
        }
        fs::write(file, bytes).unwrap();
    }
    assert_eq!(answers(), expected);
    fs::remove_dir_all(&cache).unwrap();
    copy_folder(&other.store().join("cache"), &cache);
    assert_eq!(answers(), expected);
    assert_eq!(
        sandbox.json(&["rebuild", "--check"])["state_digest"],
        expected.1
    );
}

#[test]
fn commands_that_map_the_cache_and_add_to_it_answer_as_the_log_does() {
    let sandbox = Sandbox::new();
    let import = |numbers: Range<usize>, word: &str| {
        let line = |n| {
            let observations = [format!("{word} number {} of many more", n % 7)];
            let name = format!("a rather long name for entity {n}");
            let entity = json!({"type": "entity", "name": name, "entityType": word, "observations": observations});
            format!("{entity}\n")
        };
        sandbox.write("memory.jsonl", numbers.map(line).collect::<String>());
        sandbox.ok(&["import", "memory.jsonl"]);
    };
    let answers = || {
        let writes =
            "SELECT seq, op, run FROM changes WHERE id = 'a rather long name for entity 2950'";
        [
            sandbox.json(&["search", "pear 3"]),
            sandbox.json(&["search", "apple 3", "--at", "1"]),
            sandbox.json(&["sql", writes]),
            sandbox.json(&["sql", "SELECT run, count(*) FROM changes GROUP BY 1"]),
        ]
    };
    import(0..3000, "apple");
    answers();
    let corpus = sandbox.store().join("cache/corpus");
    let before = fs::read(&corpus).unwrap();
    assert!(before.len() > 1 << 16);
    import(2900..3200, "pear");
    let with_tail = answers();
    assert!(fs::read(&corpus).unwrap() != before);
    assert_eq!(answers(), with_tail);
    fs::remove_dir_all(sandbox.store().join("cache")).unwrap();
    assert_eq!(answers(), with_tail);
}
