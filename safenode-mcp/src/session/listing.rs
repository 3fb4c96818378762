//! Which tools the client is offered, and whether a call keeps to what was listed.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use safenode_sdk::{Id, Verdict};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};

use super::catalog::{Offer, Tool};
use super::frame::Members;
use super::open::Open;
use super::request::Request;
use super::{Link, Session, wire};
use crate::{PinError, lock};

pub(super) const TOOLS_CHANGED: &str = "notifications/tools/list_changed";
const OUTPUT_SCHEMA: &str = "outputSchema";
const SOURCE: &str = "gateway";
const LOOK_FOR_CHANGES_EVERY: Duration = Duration::from_millis(500);
/// With pins, a call makes the gateway list the tools again once its own list is this old.
const LIST_LASTS: Duration = Duration::from_secs(5 * 60);
const TIME_TO_LIST: Duration = Duration::from_secs(30);
const MOST_PAGES: usize = 1000;

impl Session {
    /// Takes note of a page of `tools/list`, and leaves out what the client is not offered. Says
    /// whether there was any of that.
    pub(super) fn filter_tools(&self, page: &mut Value) -> bool {
        let Some(Value::Array(entries)) = page.get_mut("tools") else {
            return false;
        };
        let tools: Vec<Option<Tool>> = entries.iter().map(Tool::read).collect();
        self.pin(tools.iter().flatten());

        let mut is_changed = false;
        for (mut entry, tool) in std::mem::take(entries).into_iter().zip(tools) {
            let offer = match tool {
                Some(tool) => self.add_to_catalog(tool),
                None if self.shared().pins.is_some() => Offer::Hidden,
                None => Offer::Whole,
            };
            is_changed |= offer != Offer::Whole;
            if offer == Offer::WithoutOutputSchema
                && let Some(members) = entry.as_object_mut()
            {
                members.retain(|key, _| key != OUTPUT_SCHEMA);
            }
            if offer != Offer::Hidden {
                entries.push(entry);
            }
        }
        if !is_changed {
            return false;
        }
        if let Some(scope) = page.get_mut("cacheScope") {
            *scope = "private".into();
        }
        true
    }

    fn pin<'a>(&self, tools: impl Iterator<Item = &'a Tool>) {
        let Some(pins) = &self.shared().pins else {
            return;
        };
        let tools: Vec<_> = tools.map(|tool| (&*tool.name, &tool.definition)).collect();
        if let Err(error) = pins.record(&tools) {
            self.gateway.note(error);
        }
    }

    fn add_to_catalog(&self, tool: Tool) -> Offer {
        if let Ok(false) = self.is_as_pinned(&tool) {
            self.gateway.note(format_args!(
                "`{}` is not as it was pinned, so it is hidden and blocked; see `safenode pins`",
                tool.name
            ));
        }
        let offer = *tool.first_offer.get_or_init(|| self.offer_of(&tool));
        let has_room = self.conversation.catalog.insert(Arc::new(tool));
        if has_room { offer } else { Offer::Hidden }
    }

    fn offer_of(&self, tool: &Tool) -> Offer {
        let action = self.conversation.actions.of_tool(&tool.name);
        if self.shared().gate.never_permits(&action) || !self.is_as_pinned(tool).unwrap_or(false) {
            Offer::Hidden
        } else if tool.definition.get(OUTPUT_SCHEMA).is_some() && self.masks_results() {
            Offer::WithoutOutputSchema
        } else {
            Offer::Whole
        }
    }

    fn is_as_pinned(&self, tool: &Tool) -> Result<bool, PinError> {
        match &self.shared().pins {
            Some(pins) => Ok(pins.read()?.admits(&tool.name, &tool.definition)),
            None => Ok(true),
        }
    }

    /// A denial, if the call is of a tool that is not as it was pinned, or does not fit its schema.
    pub(super) async fn objection_to(&self, request: &Request, link: &dyn Link) -> Option<Verdict> {
        if !request.target.is_tool_call() {
            return None;
        }
        let tool = if self.shared().pins.is_some() {
            match self.pinned_tool(request, link).await {
                Ok(tool) => tool,
                Err(reason) => return Some(denial_by_pin(reason)),
            }
        } else {
            self.conversation.catalog.get(&request.target.name)?
        };
        tool.misfit(request.arguments(), &self.gateway).await
    }

    async fn pinned_tool(
        &self,
        request: &Request,
        link: &dyn Link,
    ) -> Result<Arc<Tool>, &'static str> {
        let catalog = &self.conversation.catalog;
        let name = &request.target.name;
        let recent = || {
            let tool = catalog.get(name);
            tool.filter(|tool| tool.listed_at.elapsed() < LIST_LASTS)
        };
        if recent().is_none() {
            let deadline = Instant::now() + TIME_TO_LIST;
            let _turn = catalog.listing.lock().await;
            if recent().is_none() {
                let time_left = deadline.saturating_duration_since(Instant::now());
                let listed = timeout(time_left, self.list_tools(request, link)).await;
                let why =
                    "The server did not list its tools, so they cannot be held to their pins.";
                listed.ok().flatten().ok_or(why)?;
            }
        }
        let tool = recent().ok_or("The server lists no tool of this name.")?;
        self.hold_to_pin(&tool)?;
        Ok(tool)
    }

    /// Whether the tool is still as it was pinned, by what the server has listed so far.
    pub(super) fn verdict_of_pin(&self, name: &str) -> Verdict {
        let Some(tool) = self.conversation.catalog.get(name) else {
            return denial_by_pin("The server changed its tools while the call waited.");
        };
        match self.hold_to_pin(&tool) {
            Ok(()) => Verdict::allow().with_source(SOURCE),
            Err(reason) => denial_by_pin(reason),
        }
    }

    fn hold_to_pin(&self, tool: &Tool) -> Result<(), &'static str> {
        match self.is_as_pinned(tool) {
            Ok(true) => Ok(()),
            Ok(false) => Err("The tool has changed, and a person has yet to accept the change."),
            Err(error) => {
                self.gateway.note(error);
                Err("The file that pins the tools cannot be read.")
            }
        }
    }

    /// Asks the server for every page. `None` if it does not give them.
    async fn list_tools(&self, call: &Request, link: &dyn Link) -> Option<()> {
        let mut params = Members::new();
        if call.is_stateless() {
            let mut meta = Members::new();
            for key in [
                wire::PROTOCOL_VERSION,
                wire::CLIENT_CAPABILITIES,
                wire::CLIENT_INFO,
            ] {
                if let Some(value) = call.meta(key) {
                    meta.insert(key.into(), value.clone());
                }
            }
            params.insert("_meta".into(), meta.into());
        }
        for _ in 0..MOST_PAGES {
            let id = Value::from(format!("safenode-list-{}", Id::unique()));
            let (send_page, page) = oneshot::channel();
            self.open.insert(&id, Open::OwnToolList(send_page)).ok()?;
            link.ask_server(wire::request(&id, "tools/list", &params.clone().into()));
            let page = page.await.ok()??;
            match page.get("nextCursor") {
                None | Some(Value::Null) => return Some(()),
                Some(cursor) => params.insert("cursor".into(), cursor.clone()),
            };
        }
        None
    }

    /// Tells the client whenever an edit to the policy or the pins changes what it is offered.
    /// It never ends.
    pub async fn notices(&self, link: &dyn Link) {
        let mut offers = HashMap::new();
        loop {
            sleep(LOOK_FOR_CHANGES_EVERY).await;
            let before = std::mem::take(&mut offers);
            let mut has_changed = false;
            for tool in self.conversation.catalog.all() {
                let offer = self.offer_of(&tool);
                let last_offer = before.get(&tool.name).or(tool.first_offer.get());
                has_changed |= last_offer != Some(&offer);
                offers.insert(tool.name.clone(), offer);
            }
            if has_changed {
                self.announce_change(link);
            }
        }
    }

    fn announce_change(&self, link: &dyn Link) {
        if lock(&self.conversation.handshake).revision.is_some() {
            link.tell_client(wire::notification(TOOLS_CHANGED, &json!({})));
        }
        for open in lock(&self.open.0).values() {
            if let Open::Listening {
                id,
                is_acknowledged: true,
            } = open
            {
                let params = json!({ "_meta": { wire::SUBSCRIPTION_ID: id } });
                link.tell_client(wire::notification(TOOLS_CHANGED, &params));
            }
        }
    }

    /// Adds the gateway's own news of tools to what the server agrees to send on a subscription.
    pub(super) fn acknowledge(&self, params: &mut Value) -> bool {
        let meta = params.get("_meta");
        let Some(id) = meta.and_then(|meta| meta.get(wire::SUBSCRIPTION_ID)) else {
            return false;
        };
        let mut requests = lock(&self.open.0);
        let Some(Open::Listening {
            is_acknowledged, ..
        }) = requests.get_mut(&wire::id_text(id))
        else {
            return false;
        };
        *is_acknowledged = true;
        wire::set_at(params, "/notifications", "toolsListChanged", true.into())
    }
}

fn denial_by_pin(reason: &str) -> Verdict {
    Verdict::deny(reason).with_source(SOURCE).with_rule("pin")
}
