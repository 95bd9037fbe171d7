//! A store and its project's files follow each other, and neither loses an edit.

use std::fs;

use serde_json::{Value, json};

use crate::apiary::{FIRST, METAMODEL, hive, project};
use crate::client::{Client, block};
use crate::sandbox::{Sandbox, assert_says, column, copy_folder, eventually, files};

fn frames(client: &mut Client) -> Value {
    client.json("show_entity", json!({"id": "HV-001"}))["properties"]["frames"].take()
}

fn served() -> Sandbox {
    let sandbox = project();
    frames(&mut sandbox.serve(&[]));
    sandbox
}

fn audit_lines(sandbox: &Sandbox) -> Vec<Value> {
    let mut days = files(&sandbox.work.join(".rela/audit"));
    days.retain(|file| file.extension().is_some());
    let text: String = days.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_write_appears_as_a_file_and_no_other_is_rewritten() {
    let sandbox = project();
    let mut client = sandbox.serve(&[]);
    client.text(
        "create_entity",
        json!({"type": "hive", "properties": {"frames": 3, "title": "Blue: new"}, "content": "Body"}),
    );
    let expected = "---\nid: HV-003\ntype: hive\ntitle: 'Blue: new'\nstatus: cross\nframes: 3\n---\n\nBody\n";
    assert_eq!(sandbox.read("entities/hives/HV-003.md"), expected);
    client.text("delete_entity", json!({"id": "home", "cascade": true}));
    client.text("refresh", json!({}));
    assert_eq!((files(&sandbox.work.join("relations")), sandbox.read(FIRST)), (Vec::new(), hive("HV-001", 10)));
    assert_eq!(sandbox.audit(&["--tool", "file"]).len(), 5);
}

#[test]
fn a_hand_edit_under_two_servers_is_one_event_and_both_tell_their_clients() {
    let sandbox = served();
    let mut clients = [sandbox.serve(&[]), sandbox.serve(&[])];
    clients.iter_mut().for_each(|client| assert_eq!(frames(client), 10));
    clients.iter_mut().for_each(|client| client.notifications.clear());
    sandbox.write(FIRST, hive("HV-001", 11));
    for client in &mut clients {
        eventually("the client is told", || frames(client) == 11 && !client.notifications.is_empty());
        assert_eq!(client.notifications[0]["method"], "notifications/resources/list_changed");
    }
    sandbox.write("entities/visits/V-1.md", "---\non: 2026-05-01\n---\n");
    eventually("a new folder is read", || clients[0].result("show_entity", json!({"id": "V-1"}))["isError"] == false);
    clients[1].text("update_entity", json!({"id": "HV-002", "content": "Quiet."}));
    clients[0].text("refresh", json!({}));
    assert_eq!(column(&sandbox.audit(&["--op", "update"]).into(), "summary"), ["updated: frames", "updated"]);
    assert_eq!(sandbox.read(FIRST), hive("HV-001", 11));
}

#[test]
fn a_write_takes_in_the_files_that_it_touches_without_waiting_for_the_watcher() {
    let sandbox = served();
    let mut client = sandbox.serve(&[]);
    frames(&mut client);
    sandbox.write(FIRST, hive("HV-001", 11));
    sandbox.write("entities/hives/HV-003.md", hive("HV-003", 1));
    client.text("update_entity", json!({"id": "HV-001", "content": "Quiet."}));
    assert_eq!(client.json("create_entity", json!({"type": "hive"}))["id"], "HV-004");
    assert_says(&sandbox.read(FIRST), &["frames: 11", "Quiet."]);
}

/// The state after a kill that came between a write's event and its file.
fn killed_after_event() -> Sandbox {
    let (sandbox, before) = (served(), Sandbox::empty());
    copy_folder(&sandbox.work, &before.work);
    sandbox.serve(&[]).text("update_entity", json!({"id": "HV-001", "properties": {"frames": 20}}));
    copy_folder(&sandbox.store().join("log"), &before.store().join("log"));
    before
}

#[test]
fn a_kill_between_event_and_file_loses_neither_the_write_nor_a_hand_edit() {
    let sandbox = killed_after_event();
    assert_eq!(frames(&mut sandbox.serve(&[])), 20);
    assert_says(&sandbox.read(FIRST), &["frames: 20"]);
    assert_eq!(audit_lines(&sandbox), sandbox.audit(&[]));

    let sandbox = killed_after_event();
    let written = sandbox.seq().to_string();
    sandbox.write(FIRST, hive("HV-001", 30));
    let shown = sandbox.run(&["show", "HV-001", "--json"]);
    assert_says(&shown.stderr, &["conflict", FIRST]);
    assert_eq!(shown.json()["properties"]["frames"], 30);
    assert_eq!(sandbox.json(&["show", "HV-001", "--at", &written])["properties"]["frames"], 20);
}

#[test]
fn the_audit_file_has_each_write_once_and_keeps_what_was_there() {
    let sandbox = served();
    let day = files(&sandbox.work.join(".rela/audit")).pop().unwrap();
    let older = json!({"op": "create-entity", "principal": {"user": "bo", "tool": "cli"}});
    fs::write(&day, format!("{older}\n{}", fs::read_to_string(&day).unwrap())).unwrap();
    let journal = sandbox.read(".relive/mirror/journal");
    sandbox.serve(&[]).text("lua_eval", json!({"code": "rela.delete_entity('home', true)"}));
    let whole = fs::read(&day).unwrap();
    for lost in [0, 1, 40] {
        fs::write(&day, &whole[..whole.len() - lost]).unwrap();
        sandbox.write(".relive/mirror/journal", &journal);
        sandbox.ok(&["status"]);
        assert_eq!(audit_lines(&sandbox), [vec![older.clone()], sandbox.audit(&[])].concat());
    }
    let over_mcp = audit_lines(&sandbox).into_iter().filter(|line| line["principal"]["tool"] == "mcp");
    assert_eq!(column(&over_mcp.collect(), "op"), ["delete-relation", "delete-entity"]);
}

#[test]
fn losing_the_cache_or_the_journal_adds_no_event() {
    let sandbox = served();
    sandbox.serve(&[]).text("update_entity", json!({"id": "HV-001", "content": "a\r\n<<<<<<< b\n"}));
    let seq = sandbox.seq();
    for folder in ["cache", "mirror"] {
        fs::remove_dir_all(sandbox.store().join(folder)).ok();
        assert_eq!(sandbox.json(&["status"])["seq"], seq);
    }
}

#[test]
fn a_file_that_cannot_be_read_keeps_its_last_version_and_is_never_overwritten() {
    for broken in ["", "---\ntitle: [\n---\n", "---\ntitle: a\n---\n<<<<<<< ours\n"] {
        let sandbox = served();
        sandbox.write(FIRST, broken);
        let mut client = sandbox.serve(&[]);
        assert_eq!(frames(&mut client), 10);
        assert_says(block(&client.result("list_entities", json!({})), 1), &[FIRST]);
        assert_says(block(&client.result("update_entity", json!({"id": "HV-001", "content": "New"})), 1), &[FIRST]);
        assert_eq!(client.text("refresh", json!({})), "Refreshed: 3 entities, 1 relations loaded (1 errors)");
        assert_eq!(sandbox.read(FIRST), broken);
    }
}

#[test]
fn a_broken_metamodel_is_named_and_the_last_good_one_stays() {
    let (fresh, sandbox, broken) = (project(), served(), METAMODEL.replace("{type: integer}", "{type: intger}"));
    let cause = ["metamodel.yaml, line 13", "intger"];
    fresh.write("metamodel.yaml", &broken);
    let mut client = fresh.serve(&[]);
    assert_says(&client.refusal("create_entity", json!({"type": "anything"})), &cause);
    fresh.write("metamodel.yaml", METAMODEL);
    eventually("the mended one is read", || client.result("show_entity", json!({"id": "home"}))["isError"] == false);

    sandbox.write("metamodel.yaml", &broken);
    sandbox.write(FIRST, hive("HV-001", 11));
    let listed = sandbox.run(&["call", "list_entities", r#"{"where": "frames>10"}"#]);
    assert_says(&listed.stderr, &cause);
    assert_eq!(column(&listed.json(), "id"), ["HV-001"]);
}

#[test]
fn losing_over_half_the_files_takes_a_refresh_and_cascades_nothing() {
    let sandbox = served();
    fs::remove_dir_all(sandbox.work.join("entities")).unwrap();
    let mut client = sandbox.serve(&[]);
    assert_says(block(&client.result("list_entities", json!({})), 1), &["3 of 4 files are gone", "refresh"]);
    assert_eq!(frames(&mut client), 10);
    assert_eq!(client.text("refresh", json!({})), "Refreshed: 0 entities, 1 relations loaded");
    let runs = column(&sandbox.audit(&["--op", "delete"]).into(), "run");
    assert_eq!(runs, [&*runs[0]; 3]);
}

#[test]
#[ignore = "needs git"]
fn a_checkout_there_and_back_restores_the_state_and_git_sees_no_store() {
    let sandbox = served();
    let git = |arguments: &str| sandbox.git(arguments);
    ["init -q -b main", "add -A", "commit -qm one", "checkout -qb other"].into_iter().for_each(|it| drop(git(it)));
    assert!(!git("ls-files").contains(".rel"));
    let mut client = sandbox.serve(&[]);
    let before = sandbox.json(&["status"])["state_digest"].take();
    client.text("update_entity", json!({"id": "HV-001", "properties": {"frames": 1}}));
    client.text("rename_entity", json!({"id": "HV-002", "new_id": "HV-009"}));
    let after = sandbox.json(&["status"])["state_digest"].take();
    ["add -A", "commit -qm two"].into_iter().for_each(|it| drop(git(it)));
    for (branch, expected, digest) in [("main", 10, &before), ("other", 1, &after), ("main", 10, &before)] {
        git(&format!("checkout -q {branch}"));
        eventually("the checkout is read", || frames(&mut client) == expected);
        assert_eq!((&sandbox.json(&["status"])["state_digest"], git("status --short")), (digest, String::new()));
    }
}

#[test]
fn an_erasure_follows_a_thing_through_checkouts_from_before_its_rename() {
    let sandbox = served();
    sandbox.ok(&["call", "create_entity", r#"{"type": "yard", "id": "a", "content": "PRIVATE"}"#]);
    let before = sandbox.read("entities/yards/a.md");
    sandbox.ok(&["call", "rename_entity", r#"{"id": "a", "new_id": "b"}"#]);
    let after = sandbox.read("entities/yards/b.md");
    for (gone, id, text) in [("b", "a", before), ("a", "b", after)] {
        fs::remove_file(sandbox.work.join(format!("entities/yards/{gone}.md"))).unwrap();
        sandbox.write(&format!("entities/yards/{id}.md"), text);
        sandbox.ok(&["call", "refresh"]);
    }
    sandbox.ok(&["erase", "b", "--yes"]);
    assert!(!sandbox.ok(&["export", "--events"]).contains("PRIVATE"));
}

#[test]
fn things_whose_files_went_at_once_stay_however_many_others_are_written() {
    let sandbox = served();
    fs::remove_dir_all(sandbox.work.join("entities")).unwrap();
    for id in ["a", "b", "c", "d"] {
        sandbox.ok(&["call", "create_entity", &json!({"type": "yard", "id": id}).to_string()]);
    }
    sandbox.ok(&["call", "update_entity", r#"{"id": "HV-002", "content": "Back."}"#]);
    assert_eq!(sandbox.json(&["status"])["entities"], 7);
    sandbox.write(FIRST, hive("HV-001", 10));
    assert_eq!(sandbox.json(&["status"])["entities"], 7);
    sandbox.ok(&["call", "refresh"]);
    assert_eq!(sandbox.json(&["status"])["entities"], 6);
}

#[test]
fn no_new_thing_gets_the_id_of_a_file_that_cannot_be_read() {
    let sandbox = served();
    sandbox.write("entities/hives/HV-003.md", "---\ntitle: Fix: this\n---\n");
    sandbox.write("entities/yards/far.md", "");
    let mut client = sandbox.serve(&[]);
    assert_eq!(client.json("create_entity", json!({"type": "hive", "properties": {"title": "New"}}))["id"], "HV-004");
    assert_says(
        &client.refusal("create_entity", json!({"type": "yard", "id": "far"})),
        &["taken by entities/yards/far.md"],
    );
    assert_says(&client.refusal("rename_entity", json!({"id": "home", "new_id": "far"})), &["it is empty"]);
}

#[test]
fn a_file_that_is_moved_to_another_folder_changes_type_and_a_folder_of_no_type_is_named() {
    let sandbox = served();
    fs::rename(sandbox.work.join("entities/yards"), sandbox.work.join("entities/visits")).unwrap();
    assert_eq!(sandbox.json(&["show", "home"])["type"], "visit");
    sandbox.write("metamodel.yaml", METAMODEL.replace("label: Hive", "label: Hive\n    plural: colonies"));
    assert_says(&sandbox.run(&["check"]).stdout, &["entities/hives", "plural of no type"]);
}

#[test]
fn a_write_keeps_comments_and_warns_of_a_file_that_a_clone_could_not_read() {
    let sandbox = served();
    let mut client = sandbox.serve(&[]);
    client.text("update_entity", json!({"id": "HV-001", "properties": {"frames": 11}}));
    assert_eq!(sandbox.read(FIRST), hive("HV-001", 11));
    client.text("rename_entity", json!({"id": "HV-001", "new_id": "HV-007"}));
    assert_eq!(sandbox.read(&FIRST.replace("001", "007")), hive("HV-001", 11).replace("id: HV-001", "id: HV-007"));
    client.text("rename_entity", json!({"id": "HV-007", "new_id": "HV-001"}));
    let result = client.result("update_entity", json!({"id": "HV-001", "content": "```\n<<<<<<< HEAD\n```"}));
    assert_says(block(&result, 1), &["HV-001.md, line 9", "a clone will skip"]);
}
