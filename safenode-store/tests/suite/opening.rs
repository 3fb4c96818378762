//! Which texts name a store.

#[test]
fn a_mistyped_address_is_refused_without_its_password() {
    let password = ["tiger", "lily"].concat();
    for place in [
        "",
        " ",
        ":memory:",
        "mysql://app:PASSWORD@db/app",
        "postgres:/app:PASSWORD@db/app",
        "POSTGRES://app:PASSWORD@db/app",
        "app:PASSWORD@127.0.0.1:5432/pay",
        "postgres//app:PASSWORD@127.0.0.1/pay",
        "postgres//127.0.0.1/pay",
        "PostgreSQL/127.0.0.1/pay",
        "host=db password=PASSWORD",
        "postgres://",
        "postgres://app:PASSWORD/app",
        "postgres://app:a@PASSWORD@db/app",
        "postgres://app:a?PASSWORD@db/app",
        "postgres://db/app?password=a&PASSWORD=b",
        "postgres://app:PASSWORD@db/app?schema=a%22b",
        "postgres://app:PASSWORD@db/app?schema=",
        "postgres://app:PASSWORD@db/app?pool_size=0",
        "postgres://app:PASSWORD@db/app?sslmode=verify",
        "postgres://app:PASSWORD@db/app?sslmode=verify-ca",
        "postgres://app:PASSWORD@db/app?sslcert=client.pem",
    ] {
        let error = safenode_store::open(&place.replace("PASSWORD", &password)).expect_err(place);
        assert!(!error.to_string().contains(&password), "{place}");
    }
}

#[cfg(feature = "postgres")]
#[test]
fn a_stores_name_holds_no_password() {
    let password = ["tiger", "lily"].concat();
    let url = format!("postgresql://app:{password}@localhost:1/pay?password={password}");
    let store = safenode_store::open(&url).unwrap();
    assert_eq!(
        store.to_string(),
        "Postgres at localhost:1/pay, schema safenode"
    );
    assert!(!format!("{store:?}").contains(&password));
}

#[cfg(feature = "sqlite")]
#[test]
fn a_path_may_resemble_an_address() {
    for place in ["./postgres/store.db", "postgres.db", "ana@work/12:00.db"] {
        assert!(safenode_store::open(place).is_ok(), "{place}");
    }
}
