//! The official clients. Each script in `tests/clients` lists the tools, writes, searches and reads the past, and prints
//! what it got.

use std::fs;

use serde_json::json;

use crate::sandbox::{BINARY, Ran, Sandbox, needed};

fn check(sandbox: &Sandbox, ran: &Ran, agent: &str, revision: &str) {
    let expected = json!({"revision": revision, "lists_search": true, "found": ["rule"], "then": "one", "now": "two"});
    assert_eq!(ran.json(), expected);
    assert_eq!(sandbox.audit(&["--agent", agent]).len(), 2);
}

#[test]
#[ignore = "needs Node, and @modelcontextprotocol/sdk installed in RELIVE_CLIENTS"]
fn the_typescript_client_works() {
    let (sandbox, script) = (Sandbox::new(), needed("RELIVE_CLIENTS").join("session.mjs"));
    fs::write(&script, include_str!("../clients/session.mjs")).unwrap();
    check(&sandbox, &Ran::of(sandbox.program("node").arg(script).arg(BINARY), b""), "typescript", "2025-11-25");
}

#[test]
#[ignore = "needs a Python environment with mcp in RELIVE_CLIENTS/python"]
fn the_python_client_works_with_and_without_a_handshake() {
    for (mode, revision) in [("auto", "2026-07-28"), ("legacy", "2025-11-25")] {
        let sandbox = Sandbox::new();
        let mut python = sandbox.program(needed("RELIVE_CLIENTS").join("python/bin/python"));
        python.args(["-c", include_str!("../clients/session.py"), BINARY, mode]);
        check(&sandbox, &Ran::of(&mut python, b""), "python", revision);
    }
}
