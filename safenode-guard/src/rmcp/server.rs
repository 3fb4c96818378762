//! The guard in front of an MCP server.

use std::borrow::Cow;

use rmcp::model::*;
use rmcp::service::{MaybeSendFuture, NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use safenode_sdk::Ending;

use super::{admit, end, finish, refusal};
use crate::Run;

/// An MCP server whose tool calls are checked. Everything else reaches it untouched, over any
/// transport.
///
/// After hooks see a result that comes straight back. One that the client fetches later, as a task,
/// passes them by.
#[derive(Clone, Debug)]
pub struct GuardedServer<S> {
    inner: S,
    run: Run,
}

impl<S> GuardedServer<S> {
    /// Wraps `server` in a [`Guard`](crate::Guard) or a [`Run`].
    pub fn new(server: S, run: impl Into<Run>) -> Self {
        Self {
            inner: server,
            run: run.into(),
        }
    }
}

type Request = RequestContext<RoleServer>;
type Notice = NotificationContext<RoleServer>;
type Answer<T> = Result<T, ErrorData>;

macro_rules! forward {
    ($(async fn $name:ident($($argument:ident: $kind:ty),*) -> $output:ty;)*) => {$(
        fn $name(
            &self,
            $($argument: $kind),*
        ) -> impl Future<Output = $output> + MaybeSendFuture + '_ {
            self.inner.$name($($argument),*)
        }
    )*};
    ($(fn $name:ident($($argument:ident: $kind:ty),*) -> $output:ty;)*) => {$(
        fn $name(&self, $($argument: $kind),*) -> $output {
            self.inner.$name($($argument),*)
        }
    )*};
}

// Every method has a default, so one left out would compile and silently drop prompts or resources.
#[deny(clippy::missing_trait_methods)]
#[allow(deprecated, reason = "the wrapped server may still use them")]
impl<S: ServerHandler> ServerHandler for GuardedServer<S> {
    async fn call_tool(
        &self,
        mut request: CallToolRequestParams,
        context: Request,
    ) -> Answer<CallToolResponse> {
        // Cancelling only sets the token, and the handler would run on.
        let cancelled = || ErrorData::internal_error("the call was cancelled before it ran", None);
        let admission = admit(&self.run, &mut request, context.id.to_string());
        let call = match context.ct.run_until_cancelled(admission).await {
            Some(Ok(call)) => call,
            Some(Err(blocked)) => return Ok(refusal(&blocked).into()),
            None => return Err(cancelled()),
        };
        // The token may have been set just as the verdict came.
        if context.ct.is_cancelled() {
            end(&call, Ending::NotRun);
            return Err(cancelled());
        }
        let answer = match self.inner.call_tool(request, context).await {
            Ok(CallToolResponse::Complete(result)) => Ok(result),
            Ok(unfinished) => return Ok(unfinished),
            Err(error) => Err(error),
        };
        finish(&self.run, &call, answer).await.map(Into::into)
    }

    forward! {
        async fn ping(context: Request) -> Answer<()>;
        async fn initialize(request: InitializeRequestParams, context: Request)
            -> Answer<InitializeResult>;
        async fn discover(context: Request) -> Answer<DiscoverResult>;
        async fn complete(request: CompleteRequestParams, context: Request)
            -> Answer<CompleteResult>;
        async fn set_level(request: SetLevelRequestParams, context: Request) -> Answer<()>;
        async fn get_prompt(request: GetPromptRequestParams, context: Request)
            -> Answer<GetPromptResponse>;
        async fn list_prompts(request: Option<PaginatedRequestParams>, context: Request)
            -> Answer<ListPromptsResult>;
        async fn list_resources(request: Option<PaginatedRequestParams>, context: Request)
            -> Answer<ListResourcesResult>;
        async fn list_resource_templates(request: Option<PaginatedRequestParams>, context: Request)
            -> Answer<ListResourceTemplatesResult>;
        async fn read_resource(request: ReadResourceRequestParams, context: Request)
            -> Answer<ReadResourceResponse>;
        async fn read_resource_directory(request: ReadResourceDirectoryRequestParams, context: Request)
            -> Answer<ReadResourceDirectoryResult>;
        async fn listen(context: SubscriptionContext) -> Answer<()>;
        async fn subscribe(request: SubscribeRequestParams, context: Request) -> Answer<()>;
        async fn unsubscribe(request: UnsubscribeRequestParams, context: Request) -> Answer<()>;
        async fn list_tools(request: Option<PaginatedRequestParams>, context: Request)
            -> Answer<ListToolsResult>;
        async fn get_task(request: GetTaskParams, context: Request) -> Answer<GetTaskResult>;
        async fn update_task(request: UpdateTaskParams, context: Request) -> Answer<()>;
        async fn cancel_task(request: CancelTaskParams, context: Request) -> Answer<()>;
        async fn list_skills(request: Option<PaginatedRequestParams>, context: Request)
            -> Answer<ListSkillsResult>;
        async fn get_skill(request: GetSkillRequestParams, context: Request)
            -> Answer<GetSkillResult>;
        async fn on_custom_request(request: CustomRequest, context: Request)
            -> Answer<CustomResult>;
        async fn on_cancelled(notification: CancelledNotificationParam, context: Notice) -> ();
        async fn on_progress(notification: ProgressNotificationParam, context: Notice) -> ();
        async fn on_initialized(context: Notice) -> ();
        async fn on_roots_list_changed(context: Notice) -> ();
        async fn on_custom_notification(notification: CustomNotification, context: Notice) -> ();
    }

    forward! {
        fn negotiate_initialize(request: &InitializeRequestParams) -> Answer<InitializeResult>;
        fn supported_protocol_versions() -> Cow<'static, [ProtocolVersion]>;
        fn accepted_subscription_filter(requested: &SubscriptionFilter)
            -> Option<SubscriptionFilter>;
        fn get_tool(name: &str) -> Option<Tool>;
        fn get_info() -> ServerConfig;
    }
}
