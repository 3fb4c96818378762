//! The guard in front of an MCP server.

use std::borrow::Cow;

use rmcp::model::*;
use rmcp::service::{MaybeSendFuture, NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use safenode_sdk::{Blocked, Ending};

use super::continued::Asked;
use super::{admit, end, finish, give_arguments, interim, refusal};
use crate::{Run, ToolCall};

/// An MCP server whose tool calls are checked. Everything else reaches it untouched, over any
/// transport.
///
/// A call that takes several rounds is checked once, and a task's result is treated like any other
/// when the client fetches it with `tasks/get`.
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

    /// Cancelling only sets the token, and the handler would run on.
    async fn admit_unless_cancelled(
        &self,
        request: &mut CallToolRequestParams,
        context: &Request,
    ) -> Answer<Result<ToolCall, Blocked>> {
        let cancelled = || ErrorData::internal_error("the call was cancelled before it ran", None);
        let admission = admit(&self.run, request, context.id.to_string());
        let admitted = context.ct.run_until_cancelled(admission).await;
        let admitted = admitted.ok_or_else(cancelled)?;
        // The token may have been set just as the verdict came.
        if let Ok(call) = &admitted
            && context.ct.is_cancelled()
        {
            end(call, Ending::NotRun);
            return Err(cancelled());
        }
        Ok(admitted)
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
        if let Some(responses) = &request.input_responses {
            interim::vet_input(&self.run, responses)?;
        }
        let continued = &self.run.shared.continued;
        let asked = Asked::new(&self.run, &request);
        let call = match continued.earlier_round(&asked, &request) {
            Some(call) => {
                give_arguments(&call, &mut request);
                call
            }
            None => match self.admit_unless_cancelled(&mut request, &context).await? {
                Ok(call) => call,
                Err(blocked) => return Ok(refusal(&blocked).into()),
            },
        };
        let answer = match self.inner.call_tool(request, context).await {
            Ok(CallToolResponse::Complete(result)) => Ok(result),
            Ok(CallToolResponse::InputRequired(question)) => {
                continued.expect_round(asked, question.request_state.clone(), call);
                return Ok(interim::mask(&self.run, question).await?.into());
            }
            Ok(CallToolResponse::Task(created)) => {
                continued.expect_task(&self.run, created.task.task_id.clone(), call);
                return Ok(interim::mask(&self.run, created).await?.into());
            }
            Ok(_) => Err(ErrorData::internal_error(
                "the guard does not know this kind of result",
                None,
            )),
            Err(error) => Err(error),
        };
        finish(&self.run, &call, answer).await.map(Into::into)
    }

    async fn get_task(&self, request: GetTaskParams, context: Request) -> Answer<GetTaskResult> {
        let mut status = self.inner.get_task(request, context).await?;
        if !status.task.payload.status().is_terminal() {
            return interim::mask(&self.run, status).await;
        }
        let task = interim::mask(&self.run, status.task.task).await?;
        let continued = &self.run.shared.continued;
        let finishing = continued.finish_task(&self.run, &task.task_id, status.task.payload);
        let payload = finishing.await?;
        status.task = DetailedTask::new(task, payload);
        Ok(status)
    }

    async fn update_task(&self, request: UpdateTaskParams, context: Request) -> Answer<()> {
        interim::vet_input(&self.run, &request.input_responses)?;
        self.inner.update_task(request, context).await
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
        async fn read_resource_directory(
            request: ReadResourceDirectoryRequestParams,
            context: Request
        ) -> Answer<ReadResourceDirectoryResult>;
        async fn listen(context: SubscriptionContext) -> Answer<()>;
        async fn subscribe(request: SubscribeRequestParams, context: Request) -> Answer<()>;
        async fn unsubscribe(request: UnsubscribeRequestParams, context: Request) -> Answer<()>;
        async fn list_tools(request: Option<PaginatedRequestParams>, context: Request)
            -> Answer<ListToolsResult>;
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
