//! A folder of tenants' policies.

use std::fs;
use std::time::Duration;

use safenode_local::watch_tenants;
use safenode_sdk::store::MemoryStore;
use safenode_sdk::{Action, Gate};

const ALLOW: &str = "version = 1\ndefault = \"allow\"\n";

async fn is_permitted(gate: &Gate, tenant: &str) -> bool {
    gate.check(&Action::new("search").tenant(tenant))
        .await
        .is_ok()
}

async fn until(gate: &Gate, tenant: &str, expected: bool) {
    let wait = async {
        while is_permitted(gate, tenant).await != expected {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), wait)
        .await
        .unwrap();
}

#[tokio::test]
async fn added_and_deleted_files_take_effect_and_a_broken_edit_does_not() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str| folder.path().join(name);
    for name in ["acme.toml", "globex.toml", ".hidden.toml"] {
        fs::write(file(name), ALLOW).unwrap();
    }
    let gate = Gate::new(watch_tenants(&folder).unwrap());
    assert!(is_permitted(&gate, "globex").await);
    assert!(!is_permitted(&gate, ".hidden").await);
    assert!(!is_permitted(&gate, "initech").await);

    fs::write(file("acme.toml"), "version = ").unwrap();
    fs::write(file("broken.toml"), "version = ").unwrap();
    fs::write(file("initech.toml"), ALLOW).unwrap();
    fs::remove_file(file("globex.toml")).unwrap();
    until(&gate, "initech", true).await;
    until(&gate, "globex", false).await;
    assert!(is_permitted(&gate, "acme").await);
    assert!(!is_permitted(&gate, "broken").await);
}

#[test]
fn a_broken_file_at_the_start_is_named() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("acme.toml"), "version = ").unwrap();

    let error = watch_tenants(&folder).unwrap_err();
    assert!(error.to_string().contains("acme.toml"), "{error}");
}

#[tokio::test]
async fn tenants_do_not_share_a_limit_of_the_same_id() {
    let folder = tempfile::tempdir().unwrap();
    let once = format!("{ALLOW}[[limit]]\nid = \"once\"\nmax = 1\n");
    for name in ["acme.toml", "globex.toml"] {
        fs::write(folder.path().join(name), &once).unwrap();
    }
    let gate = Gate::builder(watch_tenants(&folder).unwrap());
    let gate = gate.store(MemoryStore::new()).build();

    assert!(is_permitted(&gate, "acme").await);
    assert!(!is_permitted(&gate, "acme").await);
    assert!(is_permitted(&gate, "globex").await);
}
