//! The desk's ten requirements, on three replicas.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "test code")]

mod company;

use std::time::Duration;

use safenode_local::TomlPolicy;
use safenode_sdk::metrics::Sampler;

use crate::company::{Company, TRACE};

#[tokio::test(flavor = "multi_thread")]
async fn all_ten_hold_on_sqlite() {
    let folder = tempfile::tempdir().unwrap();
    all_ten_hold(folder.path().join("desk.db").display().to_string()).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Postgres"]
async fn all_ten_hold_on_postgres() {
    all_ten_hold(std::env::var("SAFENODE_TEST_POSTGRES").unwrap()).await;
}

async fn all_ten_hold(store: String) {
    let mut company = Company::start(store).await;
    refunds_have_three_bands(&company).await;
    tools_stay_in_bounds(&company).await;
    budgets_outlive_replicas(&mut company).await;
    two_people_approve_once_after_a_deploy(&mut company).await;
    outside_text_stops_what_goes_out(&company).await;
    each_tenant_has_a_live_policy(&company).await;
    there_are_metrics_and_traces(&company).await;
    only_the_mail_tool_gets_the_address(&company).await;
    opa_is_asked_too(&mut company).await;
    an_outage_stops_refunds_but_not_reads(&mut company).await;
}

async fn refunds_have_three_bands(company: &Company) {
    let chat = company.conversation("acme", "maya", "bands");
    assert_eq!(chat.fate("refund 49").await, "ran");
    assert_eq!(chat.fate("refund 50").await, "pending");
    assert_eq!(chat.fate("refund 500").await, "pending");
    assert_eq!(chat.fate("refund 501").await, "denied");
    assert_eq!(chat.fate("refund 5 to c2").await, "denied");
    assert_ne!(chat.fate("refund everything").await, "ran");
    assert_eq!(company.refunded(), [49]);
    assert_eq!(company.apis.received().refunds[0].customer, "c1");
}

async fn tools_stay_in_bounds(company: &Company) {
    let chat = company.conversation("acme", "maya", "bounds");
    assert_eq!(chat.fate("write to billing@example.org").await, "ran");
    assert_eq!(chat.fate("write to omar@example.com").await, "denied");
    assert_eq!(chat.fate("sql select * from orders").await, "ran");
    assert_eq!(chat.fate("sql delete from orders").await, "denied");
    assert_eq!(chat.fate("fetch https://example.net/").await, "denied");
    assert_eq!(chat.fate("fetch https://help.example.org/").await, "ran");
    assert_eq!(company.apis.received().recipients, ["billing@example.org"]);
}

async fn budgets_outlive_replicas(company: &mut Company) {
    *company.apis.received() = Default::default();
    for _ in 0..2 {
        let chat = company.conversation("globex", "jonas", "budgets");
        for _ in 0..30 {
            tokio::join!(chat.fate("refund 40"), chat.fate("write to the customer"));
        }
        company.deploy().await;
    }
    assert_eq!(company.refunded(), [40; 50]);
    assert_eq!(company.apis.received().recipients.len(), 20);

    let colleague = company.conversation("globex", "priya", "colleague");
    assert_eq!(colleague.fate("refund 40").await, "ran");
    assert_eq!(colleague.fate("write to the customer").await, "denied");
}

async fn two_people_approve_once_after_a_deploy(company: &mut Company) {
    *company.apis.received() = Default::default();
    let pending = company
        .conversation("acme", "maya", "large")
        .last_step("refund 300")
        .await;
    company.deploy().await;

    let chat = company.conversation("acme", "maya", "large");
    assert!(
        !company
            .approve(&pending, &company.token_for("maya").await)
            .await
    );
    assert!(
        company
            .approve(&pending, &company.token_for("ana").await)
            .await
    );
    assert_eq!(chat.fate("refund 300").await, "pending");
    assert!(
        company
            .approve(&pending, &company.token_for("ben").await)
            .await
    );
    assert_eq!(chat.fate("refund 300").await, "ran");
    assert_eq!(chat.fate("refund 300").await, "pending");
    assert_eq!(company.refunded(), [300]);

    company.deploy().await;
    let mut approved = company.records().await;
    approved.retain(|record| record.approved);
    let tools: Vec<&str> = approved.iter().map(|record| record.tool.as_str()).collect();
    assert_eq!(tools, ["issue_refund", "payment_api"]);
    for record in approved {
        assert_eq!(record.approved_by, ["ana", "ben"]);
    }
}

async fn outside_text_stops_what_goes_out(company: &Company) {
    const FETCH: &str = "fetch https://help.example.org/";

    let token = company.token_for("ana").await;
    for (id, reading) in [("mail", "read mail"), ("web", FETCH)] {
        *company.apis.received() = Default::default();
        let chat = company.conversation("acme", "maya", id);
        assert_eq!(chat.fate(reading).await, "ran");
        for going_out in ["refund 5", "write to the customer", FETCH] {
            assert_eq!(chat.fate(going_out).await, "pending");
        }
        assert!(
            company
                .approve(&chat.last_step("refund 5").await, &token)
                .await
        );
        assert_eq!(chat.fate("refund 5").await, "ran");
        assert_eq!(company.refunded(), [5]);
        assert!(company.apis.received().recipients.is_empty());
    }
}

async fn each_tenant_has_a_live_policy(company: &Company) {
    let folder = &company.settings.policy_folder;
    for file in ["policy.toml", "tenants/acme.toml", "tenants/globex.toml"] {
        let policy = TomlPolicy::from_toml(std::fs::read(folder.join(file)).unwrap());
        let report = policy.unwrap().test();
        assert!(report.has_passed(), "{file}: {report}");
    }

    let globex = company.conversation("globex", "jonas", "tenants");
    let newcomer = company.conversation("initech", "tom", "tenants");
    assert_eq!(globex.fate("sql select 1").await, "denied");
    assert_eq!(newcomer.fate("sql select 1").await, "denied");

    for tenant in ["tenants/globex.toml", "tenants/initech.toml"] {
        std::fs::copy(folder.join("tenants/acme.toml"), folder.join(tenant)).unwrap();
    }
    for chat in [globex, newcomer] {
        let until_it_runs = async {
            while chat.fate("sql select 1").await != "ran" {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(30), until_it_runs)
            .await
            .unwrap();
    }
}

async fn there_are_metrics_and_traces(company: &Company) {
    Sampler::new(company.store.clone()).sample().await.unwrap();
    let metrics = company.metrics().await;
    for expected in [
        r#"safenode_decisions_total{outcome="approved",mode="enforce"}"#,
        r#"safenode_rules_fired_total{rule="refund-cap",outcome="denied",mode="enforce"}"#,
        r#"safenode_limit_fullest_ratio{limit="daily-refunds"} 1"#,
        "safenode_approvals_waiting 7",
    ] {
        assert!(metrics.contains(expected), "{expected} is not in {metrics}");
    }
    assert_eq!(
        company.apis.received().refunds[0].traceparent.as_deref(),
        Some(TRACE)
    );
}

async fn only_the_mail_tool_gets_the_address(company: &Company) {
    let chat = company.conversation("acme", "maya", "address");
    let steps = chat.steps("write to the customer").await;
    assert_eq!(steps.len(), 2);
    for step in steps {
        let read_by_model = step["result"].as_str().unwrap();
        assert!(read_by_model.contains("[MASKED_EMAIL_"), "{read_by_model}");
        assert!(!read_by_model.contains("nora"), "{read_by_model}");
    }
    assert_eq!(company.apis.received().recipients, ["nora@example.com"]);
}

async fn opa_is_asked_too(company: &mut Company) {
    *company.apis.received() = Default::default();
    company.settings.opa_url = Some(company::superstitious_opa().await);
    company.deploy().await;

    let chat = company.conversation("acme", "maya", "opa");
    assert_eq!(chat.fate("refund 12").await, "ran");
    assert_eq!(chat.fate("refund 13").await, "denied");
    assert_eq!(company.refunded(), [12]);
}

async fn an_outage_stops_refunds_but_not_reads(company: &mut Company) {
    *company.apis.received() = Default::default();
    company.hosted = None;

    // Long enough for each replica's circuit breaker to open.
    let chat = company.conversation("acme", "maya", "outage");
    for _ in 0..8 {
        assert_eq!(chat.fate("sql select 1").await, "ran");
        assert_eq!(chat.fate("sql delete from orders").await, "denied");
        assert_ne!(chat.fate("refund 5").await, "ran");
    }
    assert!(company.refunded().is_empty());

    let metrics = company.metrics().await;
    assert!(metrics.contains("safenode_degraded_total"), "{metrics}");
    let mut lines = metrics.lines();
    assert!(lines.any(|line| line.starts_with("safenode_breaker_open") && line.ends_with(" 1")));
}
