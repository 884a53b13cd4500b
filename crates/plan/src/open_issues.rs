//! Compares the issues that a write raised with those that are open.

use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{CiId, Concern, Examined, Issue, IssueKind, LayerKey, StoredIssue, Time};

#[derive(Default)]
pub struct IssueChanges {
    /// The write's issues. One that recurs has its old key and `first_seen_at`.
    pub raised: Vec<StoredIssue>,
    /// The issues that differ from what is stored.
    pub changed: Vec<ChangedIssue>,
}

pub struct ChangedIssue {
    pub issue: StoredIssue,
    /// What it was about before, or nothing if it is new.
    pub old_concerns: Vec<Concern>,
    pub old_cis: Vec<CiId>,
}

/// What a new issue is stored with.
pub struct NewIssues {
    pub layer: LayerKey,
    /// Their keys are numbered from here.
    pub first_key: CiId,
    pub now: Time,
}

/// `open` has the open issues that share a topic with what was examined or raised, oldest first. Another scope's
/// issue of the same kind and subject is not among them, and so stays an issue of its own.
pub fn issue_changes(open: Vec<StoredIssue>, raised: Vec<Issue>, examined: &Examined, new: &NewIssues) -> IssueChanges {
    let mut open: HashMap<(IssueKind, String), Vec<StoredIssue>> =
        open.into_iter().rev().into_group_map_by(|it| (it.issue.kind, it.issue.subject.clone())).into_iter().collect();
    let unexamined = |issue: &Issue| issue.concerns.iter().filter(|it| !examined.includes(it)).copied().collect_vec();

    let mut changes = IssueChanges::default();
    for (position, mut issue) in raised.into_iter().enumerate() {
        let old = open.get_mut(&(issue.kind, issue.subject.clone())).and_then(Vec::pop);
        issue.concerns.extend(old.iter().flat_map(|old| unexamined(&old.issue)));
        issue.concerns = issue.concerns.into_iter().sorted_unstable().dedup().collect();
        let stored = StoredIssue {
            key: old.as_ref().map_or(new.first_key.plus(position).0, |old| old.key),
            layer: new.layer,
            issue,
            first_seen_at: old.as_ref().map_or(new.now, |old| old.first_seen_at),
            resolved_at: None,
        };
        if old.as_ref() != Some(&stored) {
            let (old_concerns, old_cis) = old.map(|old| (old.issue.concerns, old.issue.cis)).unwrap_or_default();
            changes.changed.push(ChangedIssue { issue: stored.clone(), old_concerns, old_cis });
        }
        changes.raised.push(stored);
    }
    for mut stored in open.into_values().flatten() {
        let left = unexamined(&stored.issue);
        if left.is_empty() {
            stored.resolved_at = Some(new.now);
        } else if left == stored.issue.concerns {
            continue;
        }
        let old_concerns = std::mem::replace(&mut stored.issue.concerns, left);
        changes.changed.push(ChangedIssue { old_cis: stored.issue.cis.clone(), issue: stored, old_concerns });
    }
    changes
}
