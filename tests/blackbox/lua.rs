//! Scripts: what they can do, and what they cannot.

use serde_json::{Value, json};

use crate::apiary::project;
use crate::client::{Client, block, json_in};
use crate::sandbox::{Sandbox, assert_says, column};

fn eval(client: &mut Client, expression: &str) -> Value {
    serde_json::from_str(&client.text("lua_eval", json!({"code": format!("rela.output({expression})")}))).unwrap()
}

#[test]
fn scripts_read_the_graph_and_replay_as_matched() {
    let sandbox = project();
    let mut client = sandbox.serve(&["--run", "work"]);
    let cases = [
        ("{rela.get_entity('HV-001'):prop('frames'), rela.get_entity('HV-001'):strip_prefix()}", json!([10, "001"])),
        ("{rela.get_entity('no') == nil, rela.get_entity('home'):prop('title', 'none')}", json!([true, "none"])),
        ("rela.sort_entities(rela.list_entities('hive'), 'frames', 'asc')[1].id", json!("HV-002")),
        ("{#rela.list_entities('hive', 'frames>9'), #rela.search('gate', 1)}", json!([1, 1])),
        ("rela.get_relations({to = 'home'})", json!([{"from": "HV-001", "to": "home", "type": "stands-in"}])),
        ("{rela.trace_to('home').children[1].id, rela.find_path('home', 'HV-001')[1].relation}", json!(["HV-001", ""])),
        (
            "{rela.get_entity_types().hive.properties.title.required, rela.get_relation_types()['stands-in'].to}",
            json!([true, ["yard"]]),
        ),
        (
            "{rela.date_add('2026-03-31', '-1m'), rela.date_weekday('2026-03-04'), rela.days_since('x'), rela.days_since(rela.today)}",
            json!(["2026-02-28", "wednesday", -1, 0]),
        ),
        (
            "{rela.date_next_weekday('2026-03-04', 'Monday'), rela.rrule_next('FREQ=DAILY', '2026-03-04')}",
            json!(["2026-03-09", "2026-03-05"]),
        ),
        ("{[1] = {}, [3] = 1.5, [4] = rela.json.decode(rela.json.encode({a = 2}))}", json!([{}, null, 1.5, {"a": 2}])),
        ("(function() local t = {} t.me = t return t end)()", json!({"me": "<cyclic reference>"})),
        ("{io, os, debug, package, load, loadstring, require, rawset, setmetatable, getfenv}", json!({})),
    ];
    cases.iter().for_each(|(code, expected)| assert_eq!(eval(&mut client, code), *expected, "{code}"));
    eval(&mut client, "math.random()");
    client.text("delete_entity", json!({"id": "HV-001", "cascade": true}));
    assert_eq!(sandbox.verdicts("work")[..=cases.len()], ["matched"; 13]);
}

#[test]
fn writes_before_a_failure_stay_and_each_is_a_step_after_what_it_was_shown() {
    let sandbox = project();
    let code = "local old = rela.get_entity('HV-001')\n\
        local new, warnings = rela.create_entity('hive', {extra = old.id})\n\
        print(warnings[1].code, rela.get_entity(new.id).properties.extra)\n\
        rela.update_entity('HV-001', nil, '')\n\
        rela.create_relation(new.id, 'stands-in', 'nowhere')";
    let result = sandbox.serve(&["--run", "work"]).result("lua_eval", json!({"code": code}));
    let failure = json_in(block(&result, 0));
    assert_eq!(
        (&result["isError"], &failure["surface"], &failure["lua_line"]),
        (&json!(true), &json!("lua_eval"), &json!(5))
    );
    assert_says(failure["lua_message"].as_str().unwrap(), &["nowhere", "not found"]);
    assert_says(block(&result, 1), &["required_property_unset\tHV-001"]);
    assert!(sandbox.json(&["show", "HV-001"])["content"].is_null());
    let ops = column(&sandbox.audit(&["--run", "work", "--reads"]).into(), "op");
    assert_eq!(ops[..5], ["read", "create-entity", "read", "update-entity", "denied-write"]);
}

#[test]
fn a_read_only_connection_and_the_past_cannot_be_written_through_lua() {
    let sandbox = project();
    sandbox.ok(&["init"]);
    let mut client = sandbox.serve(&["--read-only"]);
    assert_eq!(eval(&mut client, "#rela.list_entities('hive')"), 2);
    for code in ["rela.delete_entity('HV-002')", "rela.write_file('a', 'b')"] {
        assert_says(&client.refusal("lua_eval", json!({"code": code})), &["read-only"]);
        assert_says(&sandbox.serve(&[]).refusal("lua_eval", json!({"code": code, "as_of": "now"})), &["past"]);
    }
    assert!(sandbox.json(&["status"])["entities"] == 3 && !sandbox.work.join("output").exists());
}

#[test]
fn a_runaway_script_is_stopped_and_the_server_lives_on() {
    let sandbox = project();
    let mut client = sandbox.serve(&[]);
    for (code, cause) in [
        ("local t = {} while true do t[#t + 1] = string.rep('x', 2 ^ 24) .. #t end", "memory"),
        ("local function f() return 1 + f() end f()", "stack overflow"),
        ("local t = {('x'):rep(9999)} for _ = 1, 40 do t = {t, t} end rela.output(t)", "MiB"),
        ("local t = {} for _ = 1, 99 do t = {t} end rela.output(t)", "64 deep"),
        ("x = = 1", "\"lua_line\": 1"),
    ] {
        assert_says(&client.refusal("lua_eval", json!({"code": code})), &[cause]);
    }
    assert_eq!(eval(&mut client, "1"), 1);
}

#[test]
fn files_are_read_from_scripts_and_written_to_output_and_nowhere_else() {
    let sandbox = project();
    sandbox.write(
        "scripts/sub/report.lua",
        "\u{feff}#!/usr/bin/env lua\nrela.write_file(rela.args[1], 'hi', {ensure_newline = true})",
    );
    sandbox.write("outside.lua", "rela.output(1)");
    let mut client = sandbox.serve(&[]);
    assert_says(&client.text("lua_list", json!({})), &["\n  sub/report.lua\n"]);
    client.text("lua_run", json!({"path": "sub/report.lua", "args": ["a/b.txt"]}));
    assert_eq!(sandbox.read("output/a/b.txt"), "hi\n");
    #[cfg(unix)]
    for folder in ["scripts", "output"] {
        std::os::unix::fs::symlink(&sandbox.work, sandbox.work.join(folder).join("link")).unwrap();
    }
    let absolute = sandbox.work.join("outside.lua").display().to_string();
    for path in ["../outside.lua", &absolute, if cfg!(unix) { "link/outside.lua" } else { ".." }] {
        assert_says(&client.refusal("lua_run", json!({"path": path})), &["inside scripts/"]);
        assert_says(&client.refusal("lua_run", json!({"path": "sub/report.lua", "args": [path]})), &["inside output/"]);
    }
    assert_eq!(sandbox.read("outside.lua"), "rela.output(1)");
}

#[test]
fn writing_back_what_was_read_changes_nothing_and_a_function_is_not_stored() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.serve(&[]);
    let mut properties =
        json!({"big": 1_234_567_890_123_456_789_u64, "map": {}, "nested": {"a": [], "b": null}, "tags": []});
    client.text("create_entity", json!({"type": "t", "id": "a", "properties": properties}));
    let code = "local p = rela.get_entity('a').properties p.more = {} rela.update_entity('a', p)";
    client.text("lua_eval", json!({"code": code}));
    properties["more"] = json!([]);
    assert_eq!(client.json("show_entity", json!({"id": "a"}))["properties"], properties);
    let big = 1_234_567_890_123_456_789_u64;
    client.text("update_entity", json!({"id": "a", "properties": {"nested": {"a": [], "n": 1, "ids": [7, big]}}}));
    let code = "local p = rela.get_entity('a').properties p.nested.n = 2 table.remove(p.nested.ids, 1) rela.update_entity('a', p)";
    client.text("lua_eval", json!({"code": code}));
    let nested = client.json("show_entity", json!({"id": "a"}))["properties"]["nested"].take();
    assert_eq!(nested, json!({"a": [], "n": 2, "ids": [big]}));
    for value in ["print", "('é'):sub(1, 1)"] {
        let code = format!("rela.update_entity('a', {{title = {value}}})");
        assert_says(&client.refusal("lua_eval", json!({"code": code})), &["cannot be stored"]);
    }
}
