//! A payment that waits for you. Answer `y`, `n too much`, or
//! `e {"invoice": "A-17", "amount": 400}`.

use safenode_examples::Result;
use safenode_guard::Guard;
use safenode_guard::approver::TerminalApprover;
use safenode_local::ToolPolicy;
use safenode_sdk::{Gate, Tier};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Payment {
    invoice: String,
    amount: f64,
}

#[tokio::main]
async fn main() -> Result {
    let policy = ToolPolicy::builder()
        .approval_tiers([Tier::Payment])
        .build()?;
    let run = Guard::builder(Gate::new(policy))
        .approver(TerminalApprover::new())
        .context_from("pay_*", "cost_estimate", "/amount")
        .max_cost(5000.0)
        .build()
        .start("invoices");
    let pay = run.wrap("pay_invoice", async |payment: Payment| {
        format!("Paid {} for {}.", payment.amount, payment.invoice)
    });

    match pay
        .call(Payment {
            invoice: "A-17".into(),
            amount: 4200.0,
        })
        .await
    {
        Ok(receipt) => println!("{receipt}"),
        Err(blocked) => println!("{}", blocked.for_model()),
    }
    Ok(())
}
