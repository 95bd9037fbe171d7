//! Outside data, against answers that were computed by another program.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::client::Client;
use crate::sandbox::{Sandbox, column, needed};

fn ids_in(node: &Value) -> BTreeSet<String> {
    let below = node["children"].as_array().into_iter().flatten().flat_map(ids_in);
    below.chain([node["id"].to_string()]).collect()
}

fn check_walks(client: &mut Client, expected: &Value) {
    for trace in expected["traces"].as_array().unwrap() {
        let tree =
            client.json(trace["tool"].as_str().unwrap(), json!({"id": trace["id"], "max_depth": trace["max_depth"]}));
        assert_eq!(ids_in(&tree).len(), trace["distinct_ids"], "{trace}");
    }
    for path in expected["paths"].as_array().unwrap() {
        let text = client.text("find_path", json!({"from": path["from"], "to": path["to"]}));
        let hops = serde_json::from_str(&text).map_or(Vec::new(), |hops| column(&hops, "id"));
        assert_eq!(
            hops,
            serde_json::from_value::<Option<Vec<String>>>(path["ids"].clone()).unwrap().unwrap_or_default()
        );
    }
}

#[test]
#[ignore = "needs the sample projects, in RELIVE_SAMPLES"]
fn imported_projects_give_the_expected_counts_traces_and_paths() {
    for name in ["docs-project", "catalog", "project", "made-up-faulty"] {
        let (sandbox, project) = (Sandbox::new(), needed("RELIVE_SAMPLES").join("projects").join(name));
        let expected: Value =
            serde_json::from_slice(&fs::read(project.with_extension("expected.json")).unwrap()).unwrap();
        sandbox.ok(&["import", project.to_str().unwrap()]);
        let status = sandbox.json(&["status"]);
        assert_eq!(
            (&status["entities"], &status["relations"]),
            (&expected["entity_count"], &expected["relation_count"])
        );
        check_walks(&mut sandbox.serve(&["--max-result-bytes", "0"]), &expected);
    }
}
