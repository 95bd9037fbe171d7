//! SQL over the projections.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_says, column, text_of};

impl Sandbox {
    #[track_caller]
    fn rows(&self, query: &str, at: &str) -> Vec<Value> {
        let rows = self.json(&["sql", query, "--at", at]);
        rows.as_array().unwrap().clone()
    }

    /// The first column of each row.
    #[track_caller]
    fn values(&self, query: &str) -> Vec<String> {
        let rows = self.json(&["sql", query]);
        let first = |row: &Value| text_of(row.as_object().unwrap().values().next().unwrap());
        rows.as_array().unwrap().iter().map(first).collect()
    }
}

#[derive(Debug, Clone)]
enum Deed {
    Create(u8),
    Update(u8),
    Delete(u8),
    Rename(u8, u8),
    Link(u8, u8),
    Show(u8),
    List,
    Remember(u8),
    Erase(u8),
    Expire(bool),
}

fn deed() -> impl Strategy<Value = (usize, Deed)> {
    let id = || 0..4_u8;
    let deed = prop_oneof![
        6 => id().prop_map(Deed::Create),
        4 => id().prop_map(Deed::Update),
        1 => id().prop_map(Deed::Delete),
        2 => (id(), id()).prop_map(|(old, new)| Deed::Rename(old, new)),
        2 => (id(), id()).prop_map(|(from, to)| Deed::Link(from, to)),
        4 => id().prop_map(Deed::Show),
        2 => Just(Deed::List),
        1 => id().prop_map(Deed::Remember),
        1 => id().prop_map(Deed::Erase),
        1 => any::<bool>().prop_map(Deed::Expire),
    ];
    (0..3_usize, deed)
}

fn carry_out(sandbox: &Sandbox, deeds: &[(usize, Deed)]) {
    let runs = ["a", "b", "c"];
    let mut clients = runs.map(|run| sandbox.serve(&["--run", run, "--agent", &run.repeat(2)]));
    let id = |number: &u8| format!("e{number}");
    for (turn, (client, deed)) in deeds.iter().enumerate() {
        let (tool, arguments) = match deed {
            Deed::Create(it) => ("create_entity", json!({"type": "t", "id": id(it)})),
            Deed::Update(it) => (
                "update_entity",
                json!({"id": id(it), "properties": {"turn": turn}}),
            ),
            Deed::Delete(it) => ("delete_entity", json!({"id": id(it), "cascade": true})),
            Deed::Rename(old, new) => ("rename_entity", json!({"id": id(old), "new_id": id(new)})),
            Deed::Link(from, to) => (
                "create_relation",
                json!({"from": id(from), "type": "uses", "to": id(to)}),
            ),
            Deed::Show(it) => ("show_entity", json!({"id": id(it)})),
            Deed::List => ("list_entities", json!({})),
            Deed::Remember(it) => (
                "remember",
                json!({"text": format!("Port 80{it} is taken.")}),
            ),
            Deed::Erase(it) => {
                sandbox.run(&["erase", &id(it), "--yes"]);
                continue;
            }
            Deed::Expire(forgets) => {
                let seq = sandbox.seq().to_string();
                let mut arguments = vec!["compact", "--yes", "--before", &seq];
                arguments.extend(forgets.then_some("--forget-reads"));
                sandbox.run(&arguments);
                continue;
            }
        };
        clients[*client].result(tool, arguments);
    }
}

fn assert_changes_and_reads_agree(sandbox: &Sandbox, at: &str) {
    let records = sandbox.audit(&["--reads", "--at", at]);
    let is_step = |record: &&Value| record["call"].is_string();
    let changes = records.iter().filter(|it| !is_step(it)).map(|it| {
        let who = &it["principal"];
        json!({"seq": it["seq"], "time": it["time"], "op": it["op"], "user": who["user"], "agent": who["agent"], "run": it["run"]})
    });
    let query = "SELECT seq, time, op, user, agent, run FROM changes";
    assert_eq!(sandbox.rows(query, at), changes.collect::<Vec<_>>());

    let mut served = Vec::new();
    for it in records.iter().filter(is_step) {
        for id in it["served"].as_array().into_iter().flatten() {
            served.push(json!({"seq": it["seq"], "time": it["time"], "run": it["run"], "id": id}));
        }
    }
    assert_eq!(
        sandbox.rows("SELECT seq, time, run, id FROM served", at),
        served
    );
}

fn assert_runs_agree(sandbox: &Sandbox, at: &str) {
    let mut runs = Vec::new();
    let mut steps = Vec::new();
    for run in sandbox.json(&["runs", "--at", at]).as_array().unwrap() {
        let agent = &run["principal"]["agent"];
        runs.push(json!({"run": run["run"], "agent": agent, "started": run["started"], "ended": run["ended"]}));
        let whole = sandbox.json(&["runs", &text_of(&run["run"]), "--at", at]);
        for it in whole["steps"].as_array().unwrap() {
            let failed = u8::from(it["failed"] == true);
            steps.push(json!({"seq": it["seq"], "time": it["time"], "run": run["run"], "step": it["step"], "tool": it["tool"], "result": it["result"], "failed": failed}));
        }
    }
    steps.sort_by_key(|step| step["seq"].as_u64());
    assert_eq!(
        sandbox.rows("SELECT run, agent, started, ended FROM runs", at),
        runs
    );
    let query = "SELECT seq, time, run, step, tool, result, failed FROM steps";
    assert_eq!(sandbox.rows(query, at), steps);
}

fn assert_things_agree(sandbox: &Sandbox, at: &str) {
    let things = sandbox.rows("SELECT id, value FROM things", at);
    for id in ["e0", "e1", "e2", "e3", "note:1"] {
        let shown = sandbox.run(&["show", id, "--json", "--at", at]);
        let row = things.iter().find(|row| row["id"] == id);
        let value = row.map(|row| serde_json::from_str::<Value>(&text_of(&row["value"])).unwrap());
        assert_eq!(
            value,
            (shown.code == 0).then(|| shown.json()),
            "{id} at {at}"
        );
    }
}

/// A `+` keeps SQLite from handing a condition to the table.
fn assert_indexes_lose_no_row(sandbox: &Sandbox, at: &str) {
    let mut checks = Vec::new();
    for (table, columns) in [
        ("changes", "seq time id run agent"),
        ("served", "seq time id run agent"),
        ("steps", "seq time run"),
        ("runs", "run"),
        ("things", "id seq kind"),
    ] {
        for (column, test) in columns
            .split(' ')
            .flat_map(|it| [(it, "="), (it, ">"), (it, "<=")])
        {
            let count = |sign| {
                let join = format!("{table} a CROSS JOIN {table} b");
                format!("(SELECT count(*) FROM {join} WHERE {sign}b.{column} {test} a.{column})")
            };
            checks.push(format!(
                "SELECT '{table}.{column} {test}' AS loses WHERE {} != {}",
                count(""),
                count("+")
            ));
        }
    }
    assert_eq!(sandbox.rows(&checks.join(" UNION ALL "), at), [""; 0]);
}

/// A `+` keeps SQLite from asking the table for an order, too.
fn assert_orders_are_sqlites(sandbox: &Sandbox, at: &str) {
    for table in ["changes", "served", "steps"] {
        for order in ["{}agent", "{}user, {}run", "{}run DESC"] {
            let rows = |sign| {
                let order = order.replace("{}", sign);
                let sorted = format!("SELECT agent, user, run FROM {table} ORDER BY {order}");
                let groups = order.replace(" DESC", "");
                let grouped = format!("SELECT count(*), sum(seq) FROM {table} GROUP BY {groups}");
                let first = order
                    .trim_start_matches('+')
                    .split([',', ' '])
                    .next()
                    .unwrap();
                let sorted = json!(sandbox.rows(&sorted, at));
                (column(&sorted, first), sandbox.rows(&grouped, at))
            };
            assert_eq!(rows(""), rows("+"), "{table} by {order}");
        }
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 6,
        rng_seed: RngSeed::Fixed(19),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    })]

    #[test]
    fn each_table_agrees_with_the_commands_at_any_position(
        deeds in prop::collection::vec(deed(), 25..40),
        share in 0.0..1.0_f64,
    ) {
        let sandbox = Sandbox::new();
        carry_out(&sandbox, &deeds);
        let horizon = sandbox.json(&["status"])["horizon"].as_u64().unwrap();
        let head = sandbox.seq();
        for at in [horizon + ((head - horizon) as f64 * share) as u64, head] {
            let at = &at.to_string();
            assert_changes_and_reads_agree(&sandbox, at);
            assert_runs_agree(&sandbox, at);
            assert_things_agree(&sandbox, at);
            assert_indexes_lose_no_row(&sandbox, at);
        }
        assert_orders_are_sqlites(&sandbox, &head.to_string());
    }
}

#[test]
fn a_change_has_both_values_and_a_read_has_its_version() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.serve(&["--run", "r"]);
    client.create("old", "one");
    client.text("show_entity", json!({"id": "old"}));
    client.text("update_entity", json!({"id": "old", "content": "two"}));
    client.text("show_entity", json!({"id": "old", "as_of": "r:1"}));
    client.text("rename_entity", json!({"id": "old", "new_id": "new"}));
    client.text("show_entity", json!({"id": "new"}));
    client.text("delete_entity", json!({"id": "new"}));
    let sides = "SELECT format('%s %s/%s %s/%s', op, before ->> 'id', before ->> 'content', \
                 after ->> 'id', after ->> 'content') FROM changes";
    assert_eq!(
        sandbox.values(sides),
        [
            "create-entity / old/one",
            "update-entity old/one old/two",
            "rename-entity old/two new/two",
            "delete-entity new/two /"
        ]
    );
    let seen = "SELECT after ->> 'content' FROM served JOIN changes ON changes.seq = version \
                WHERE tool = 'show_entity' ORDER BY served.seq";
    assert_eq!(sandbox.values(seen), ["one", "one", "two"]);
    let loosely = "SELECT count(*) FROM changes WHERE id = 'OLD' COLLATE NOCASE AND seq > '0'";
    assert_eq!(sandbox.values(loosely), ["2"]);
    let grouped =
        "SELECT op || count(*) FROM changes WHERE op LIKE '%te-e%' GROUP BY op ORDER BY op DESC";
    assert_eq!(
        sandbox.values(grouped),
        ["update-entity1", "delete-entity1", "create-entity1"]
    );
    let each = "SELECT key FROM steps, json_each(arguments) WHERE tool = 'rename_entity'";
    assert_eq!(sandbox.values(each), ["id", "new_id"]);
}

#[test]
fn a_query_can_do_nothing_but_read_and_each_limit_is_named() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.serve(&[]);
    client.create("=1+1", "text");
    let served = sandbox.listen(&[]);
    let remote = served.client("");
    for query in [
        "DELETE FROM changes",
        "CREATE TABLE t (a)",
        "CREATE TEMP VIEW v AS SELECT 1",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'copy.db'",
        "PRAGMA hard_heap_limit = 1",
    ] {
        assert_says(&remote.fails(&["sql", query]), &["a query can only read"]);
    }
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";
    for (query, limit) in [
        (
            format!("{endless} SELECT count(*) FROM n"),
            "time limit of 1 second",
        ),
        (
            "SELECT randomblob(100000000)".into(),
            "64 MiB for one value",
        ),
        ("SELECT load_extension('x')".into(), "not authorized"),
        ("SELECT 1; SELECT 2".into(), "more than one statement"),
        ("-- nothing".into(), "is empty"),
        (
            "SELECT seq,\n  agnt FROM changes".into(),
            "line 2, column 3",
        ),
    ] {
        assert_says(&remote.fails(&["sql", &query, "--timeout", "1"]), &[limit]);
    }
    for (query, limit) in [
        (
            format!("{endless} SELECT zeroblob(9000000) || i FROM n"),
            "256 MiB for its result",
        ),
        (
            format!("{endless} SELECT zeroblob(9000000) || i FROM n ORDER BY -i"),
            "512 MiB of memory",
        ),
    ] {
        assert_says(&remote.fails(&["sql", &query, "--timeout", "60"]), &[limit]);
    }
    assert!(!sandbox.work.join("other.db").exists() && !sandbox.work.join("copy.db").exists());
    assert_eq!(
        remote.ok(&["sql", "SELECT id, id FROM things", "--csv"]),
        "id,id:2\n'=1+1,'=1+1\n"
    );
}

#[test]
fn a_tokens_query_is_a_step_that_served_what_it_read() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.serve(&[]);
    client.create("secret", "the plan");
    client.create("other", "else");
    let token = sandbox.token(&["eve", "--read-only"]);
    let served = sandbox.listen(&[]);
    let eve = served.client(&token);
    eve.ok(&["sql", "SELECT count(*) FROM things"]);
    eve.ok(&["sql", "SELECT value FROM things WHERE id = 'secret'"]);
    eve.ok(&[
        "sql",
        "SELECT arguments FROM steps WHERE step = 2 AND tool = 'create_entity'",
    ]);
    let reads = Value::from(sandbox.audit(&["--user", "eve", "--call", "relive sql"]));
    assert_eq!(
        column(&reads, "served")[1..],
        [r#"["secret"]"#, r#"["other"]"#]
    );
}
