//! The GraphQL operations of the commands, each with the type of its reply.
//!
//! A test checks every operation, and every reply's type, against `schema.graphql`.

mod replies;
#[cfg(test)]
mod tests;

use std::marker::PhantomData;

pub use replies::*;

pub const DOCUMENT: &str = include_str!("operations.graphql");

/// An operation in [`DOCUMENT`], whose one field gives a `Reply`.
pub struct Operation<Reply> {
    pub name: &'static str,
    reply: PhantomData<fn() -> Reply>,
}

/// Declares the constants, and lists them for the test so that it can miss none.
macro_rules! operations {
    ($($constant:ident: $name:literal => $reply:ty,)*) => {
        $(pub const $constant: Operation<$reply> = Operation { name: $name, reply: PhantomData };)*

        #[cfg(test)]
        fn check_all(checker: &mut tests::Checker) {
            $(checker.check($constant);)*
        }
    };
}

operations! {
    LAYERS: "Layers" => Vec<Layer>,
    FIND_LAYER: "FindLayer" => Option<Reference>,
    SET_LAYER: "SetLayer" => LayerSettings,
    DELETE_LAYER: "DeleteLayer" => String,
    PRUNE: "Prune" => Pruned,
    ERASE: "Erase" => ErasureReport,
    REPORT_FAILED_RUN: "ReportFailedRun" => String,
    ISSUES: "Issues" => Connection<Issue>,
    CHANGESETS: "Changesets" => Connection<ChangesetHead>,
    CHANGESET: "Changeset" => Option<Changeset>,
    DUPLICATES: "Duplicates" => Connection<DuplicateGroup>,
    ORPHANS: "Orphans" => Connection<Orphan>,
    ORPHANED_RELATIONS: "OrphanedRelations" => Connection<Relation>,
    FIND_CI: "FindCi" => Connection<FoundCi>,
    SHOW_CI: "ShowCi" => Option<Ci>,
    IMPACT: "Impact" => Impact,
    PRESENT_VALUES: "PresentValues" => Option<CiAttributes>,
    MERMAID: "Mermaid" => String,
    EDIT: "Edit" => Option<Changeset>,
    REVERT: "Revert" => Option<Changeset>,
    MERGE: "Merge" => Vec<LayerChange>,
    SPLIT: "Split" => SplitReport,
    UNMERGE: "Unmerge" => Vec<LayerChange>,
    RECONCILE: "Reconcile" => ReconcileReport,
    EXPIRE: "Expire" => ExpiryReport,
    KINDS: "Kinds" => Vec<Kind>,
    KINDS_FILE: "KindsFile" => String,
    DRAFT_KINDS: "DraftKinds" => String,
    SAVE_KINDS: "SaveKinds" => SavedKinds,
    DELETE_KINDS: "DeleteKinds" => Vec<String>,
    QUESTIONS: "Questions" => Vec<Question>,
    DELETE_QUESTIONS: "DeleteQuestions" => Vec<String>,
    WAITING_REGROUPINGS: "WaitingRegroupings" => Option<usize>,
    HEALTH: "Health" => Vec<KindHealth>,
    FINDINGS: "Findings" => Connection<Finding>,
    CONTEXTS: "Contexts" => Vec<Context>,
    SAVE_CONTEXT: "SaveContext" => Context,
    DELETE_CONTEXT: "DeleteContext" => Context,
    TOKENS: "Tokens" => Vec<Token>,
    CREATE_TOKEN: "CreateToken" => Secret,
    REVOKE_TOKEN: "RevokeToken" => bool,
    WEBHOOKS: "Webhooks" => Vec<Webhook>,
    ADD_WEBHOOK: "AddWebhook" => Secret,
    RESUME_WEBHOOK: "ResumeWebhook" => bool,
    REMOVE_WEBHOOK: "RemoveWebhook" => bool,
}
