//! Stores that released versions wrote. They are never made again, and every later version must read them as they are.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_says, column, copy_folder};

const HEAD: &str = "76:fd2d9438a13d2eef005e60911e0a457bf4891facaad9a7cc1acba2e16ffb3e57";
const DIGEST: &str = "90ca732450f55ebcab9c8e64ded7e42a29ecc9a06a1dbeea37196a7abfea3d9f";

#[test]
fn a_store_of_format_1_reads_whole_and_takes_a_write() {
    let sandbox = Sandbox::empty();
    copy_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stores/format-1"), &sandbox.store());
    assert_eq!((sandbox.ok(&["head"]).trim(), &sandbox.json(&["status"])["state_digest"]), (HEAD, &json!(DIGEST)));
    let events: Value =
        sandbox.ok(&["export", "--events"]).lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    assert_eq!(["kind", "body"].map(|field| BTreeSet::from_iter(column(&events, field)).len()), [23, 3]);

    let call = |tool: &str, arguments: Value| sandbox.ok(&["call", tool, &arguments.to_string()]);
    for (shown, parts) in [
        (
            sandbox.ok(&["show", "HV-001"]),
            &["By the gate", "frames  11", "The code is [erased].", "--stands-in--> garden"][..],
        ),
        (sandbox.ok(&["history", "garden"]), &["renamed", "home"]),
        (sandbox.ok(&["show", "note:1"]), &["Renew the lease every 10 s", "note:1--RESOLVED_BY--note:2"]),
        (sandbox.ok(&["show", "metamodel"]), &["id_prefix: HV-"]),
        (call("relink_search", json!({"text": "celadon"})), &["The celadon, café brown", "noor"]),
        (call("relink_conversations", json!({"action": "get", "id": 1})), &["Glazes", "Which glaze?"]),
        (call("relink_memory", json!({"action": "list"})), &["Fire on Fridays"]),
        (sandbox.ok(&["search", "conclusion"]), &["memory-entry", "Short answers"]),
        (
            call("relink_feedback", json!({"action": "list"})),
            &[r#""rating": "up""#, r#""runId": "asked""#, "search_messages"],
        ),
        (call("relink_runs", json!({"action": "get", "runId": "asked"})), &["completed"]),
        (sandbox.ok(&["runs", "s1"]), &["Tidy the rules"]),
        (sandbox.ok(&["token", "list"]), &["ada\tread-only"]),
        (sandbox.ok(&["audit", "--op", "erase,compact"]), &["erased a text", "HV-002", "from before seq"]),
        (sandbox.fails(&["show", "HV-002"]), &["erased"]),
        (sandbox.fails(&["show", "HV-001", "--at", "2"]), &["horizon"]),
    ] {
        assert_says(&shown, parts);
    }
    assert_eq!(sandbox.verdicts("reader"), ["matched", "matched", "matched"]);
    assert_says(&call("create_entity", json!({"type": "hive", "properties": {"title": "New"}})), &["HV-003"]);
    sandbox.ok(&["verify", "--against", HEAD]);
}
