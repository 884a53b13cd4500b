//! Gathers an ingest's issues, and holds their wording.

use indexmap::IndexMap;
use itertools::Itertools;
use stratigraph_model::{
    Candidate, CiId, Concern, Edge, Flaw, Issue, IssueKind, Message, Name, Relation, SourceIssue, message, quoted,
};
use xxhash_rust::xxh3::xxh3_64;

use crate::covering::vanished::Vanished;
use crate::placing::query::Unusable;

/// How many CIs or candidates a message names.
pub const MAX_LISTED: usize = 10;

#[derive(Default)]
pub struct Issues {
    raised: IndexMap<(IssueKind, String), Raised>,
    /// The position of the candidate that is being placed.
    pub position: usize,
}

struct Raised {
    message: Message,
    cis: Vec<CiId>,
    origin: Origin,
}

/// Where in the payload an issue arose.
pub enum Origin {
    Candidate {
        position: usize,
        attribute: Option<Name>,
    },
    /// Among its `sourceIssues`.
    Source,
    Payload,
}

impl Origin {
    /// A relation's issue counts as one of its start, or else of its end. `ends` has their positions.
    pub fn of_relation([from, to]: [Option<usize>; 2]) -> Self {
        from.or(to).map_or(Self::Payload, |position| Self::Candidate { position, attribute: None })
    }
}

impl Issues {
    pub fn is_empty(&self) -> bool {
        self.raised.is_empty()
    }

    /// `concerns` gets each issue's origin and subject.
    pub fn finish(self, concerns: impl Fn(&Origin, &str) -> Vec<Concern>) -> Vec<Issue> {
        let issues = self.raised.into_iter().map(|((kind, subject), Raised { message, cis, origin })| {
            let concerns = concerns(&origin, &subject);
            Issue { kind, subject, message, cis, concerns }
        });
        issues.collect()
    }

    pub fn add(&mut self, origin: Origin, issue: Issue) {
        self.raise(origin, issue.kind, issue.subject, issue.message, issue.cis);
    }

    pub fn same_temp_id(&mut self, candidate: &Candidate) {
        let text = "has the tempID of an earlier candidate and was dropped. Give each candidate a tempID of its own.";
        self.about(candidate, IssueKind::SameTempId, text, None);
    }

    pub fn unknown_temp_id_in_method(&mut self, candidate: &Candidate, other: &str) {
        let text = format!(
            "has an ID method that names {}, but no earlier candidate has that tempID. Put that candidate first.",
            quoted(other)
        );
        self.about(candidate, IssueKind::UnknownTempId, text, None);
    }

    pub fn unidentifiable(&mut self, candidate: &Candidate, fault: &Unusable, removals_stop: bool) {
        let advice = match removals_stop {
            true => {
                "Its CI may well exist, so this ingest keeps every CI that no candidate matched. Correct the value."
            }
            false => "Supply what is missing, or add another method in a union.",
        };
        let text = format!("was dropped: its ID method {}. {advice}", fault.0);
        self.about(candidate, IssueKind::Unidentifiable, text, None);
    }

    pub fn no_target(&mut self, candidate: &Candidate, created: Option<CiId>) {
        let result = if created.is_some() { "got a new one" } else { "was dropped" };
        let text = format!("matches no CI and {result}. If its CI exists, check the ID method and the read layers.");
        self.about(candidate, IssueKind::NoTargetCi, text, created);
    }

    pub fn multiple_targets(&mut self, candidate: &Candidate, found: &[CiId]) {
        let listed = &found[..found.len().min(MAX_LISTED)];
        let text = message![
            "matches several CIs and went to the first: ",
            Message::join(listed.iter().copied(), ", "),
            if found.len() > MAX_LISTED { " and more" } else { "" },
            ". Merge them if they are one thing, or use an ID method that tells them apart.",
        ];
        self.about(candidate, IssueKind::MultipleTargetCis, text, listed.iter().copied());
    }

    pub fn ambiguous_removal(&mut self, candidate: &Candidate, found: &[CiId]) {
        let listed = &found[..found.len().min(MAX_LISTED)];
        let text = message![
            "is a removal that matches several CIs, so none was removed: ",
            Message::join(listed.iter().copied(), ", "),
            ". Use an ID method that tells them apart.",
        ];
        self.about(candidate, IssueKind::MultipleTargetCis, text, listed.iter().copied());
    }

    pub fn same_target(&mut self, candidate: &Candidate, owner: &Candidate, shared: CiId, own: Option<CiId>) {
        let text = format!(
            "finds the same CI as {} and {}. Use an ID method that tells them apart, or Merge if they are one thing.",
            quoted(&owner.temp_id),
            if own.is_some() { "got a CI of its own" } else { "was dropped" }
        );
        self.about(candidate, IssueKind::SameTargetCi, text, [shared].into_iter().chain(own));
    }

    pub fn flaws(&mut self, candidate: &Candidate, target: Option<CiId>) {
        if candidate.attributes.flaws.is_empty() {
            return;
        }
        let temp_id = shortened(&candidate.temp_id);
        for (kind, name, text) in candidate.attributes.flaws.iter().filter_map(describe_flaw) {
            let message = format!("Attribute {} of candidate {} {text}", quoted(name), quoted(&candidate.temp_id));
            let origin = Origin::Candidate { position: self.position, attribute: Some(name.clone()) };
            self.raise(origin, kind, format!("{temp_id}/{name}"), message, target);
        }
    }

    /// `ends` has the positions of the relation's candidates.
    pub fn relation_flaws(&mut self, ends: [Option<usize>; 2], relation: &Relation, edge: &Edge) {
        let flaws = relation.attributes().into_iter().flat_map(|attributes| &attributes.flaws);
        for (kind, name, text) in flaws.filter_map(describe_flaw) {
            let subject = shortened(&relation_subject(relation));
            let message = format!("Attribute {} of relation {} {text}", quoted(name), quoted(&subject));
            let cis = [edge.from, edge.to].into_iter().dedup();
            self.raise(Origin::of_relation(ends), kind, format!("{subject}/{name}"), message, cis);
        }
    }

    pub fn unknown_temp_id_in_relation(&mut self, origin: Origin, relation: &Relation, end: &str) {
        let subject = relation_subject(relation);
        let message = format!(
            "Relation {} was skipped: no candidate has the tempID {}. Add that candidate, or leave the relation out.",
            quoted(&subject),
            quoted(end)
        );
        self.raise(origin, IssueKind::UnknownTempId, subject, message, None);
    }

    pub fn duplicate_relation(&mut self, origin: Origin, relation: &Relation, edge: &Edge) {
        let subject = relation_subject(relation);
        let message = format!(
            "Relation {} repeats an earlier one and was skipped. Send it once, give each a key, or set \
             duplicateRelationHandling to Drop.",
            quoted(&subject)
        );
        self.raise(origin, IssueKind::DuplicateRelation, subject, message, [edge.from, edge.to].into_iter().dedup());
    }

    pub fn outside_scope(&mut self, origin: Origin, relation: &Relation, label: &str) {
        let subject = relation_subject(relation);
        let message = format!(
            "Relation {} was skipped: it belongs to the scope {}, whose next ingest would remove it. Send it with \
             that scope.",
            quoted(&subject),
            quoted(label)
        );
        self.raise(origin, IssueKind::OutsideScope, subject, message, None);
    }

    pub fn no_labels(&mut self, attribute: &str) {
        let message = format!(
            "No candidate has the scope's attribute {}, so the ingest covered nothing, and only added and changed. \
             Check the attribute's spelling.",
            quoted(attribute)
        );
        self.raise(Origin::Payload, IssueKind::OutsideScope, attribute.to_owned(), message, None);
    }

    pub fn vanished_field(&mut self, field: &Vanished) {
        let subject = format!("missing field {} {}", field.kind, field.name);
        self.raise(Origin::Payload, IssueKind::SourceProblem, subject, vanished_message(field), None);
    }

    pub fn source_problem(&mut self, issue: &SourceIssue, cis: &[CiId]) {
        let cis = cis.iter().copied().take(MAX_LISTED);
        self.raise(
            Origin::Source,
            IssueKind::SourceProblem,
            issue.subject.clone(),
            Message::of_foreign_text(&issue.message),
            cis,
        );
    }

    fn about(
        &mut self,
        candidate: &Candidate,
        kind: IssueKind,
        text: impl Into<Message>,
        cis: impl IntoIterator<Item = CiId>,
    ) {
        let origin = Origin::Candidate { position: self.position, attribute: None };
        let message = message!["Candidate ", quoted(&candidate.temp_id), " ", text];
        self.raise(origin, kind, candidate.temp_id.to_string(), message, cis);
    }

    fn raise(
        &mut self,
        origin: Origin,
        kind: IssueKind,
        subject: String,
        message: impl Into<Message>,
        cis: impl IntoIterator<Item = CiId>,
    ) {
        self.raised.insert((kind, subject), Raised { message: message.into(), cis: cis.into_iter().collect(), origin });
    }
}

/// The sort of issue, the attribute, and what is said of that.
fn describe_flaw(flaw: &Flaw) -> Option<(IssueKind, &Name, String)> {
    match flaw {
        Flaw::Unnamed(_) => None,
        Flaw::Repeated(name) => {
            let text = "is given more than once, and the first counts. Use an array for several values.";
            Some((IssueKind::DuplicateAttribute, name, text.to_owned()))
        }
        Flaw::Invalid { name, cause } => {
            let text = format!("is invalid: {cause}. A stored value stays until a valid one is sent.");
            Some((IssueKind::InvalidValue, name, text))
        }
    }
}

/// An issue is stored, and read in the API and on the command line alike. So it has the words of both.
pub fn vanished_message(Vanished { kind, name, candidates }: &Vanished) -> String {
    let of_type = if kind.is_empty() { String::new() } else { format!(" of the type {}", quoted(kind)) };
    format!(
        "No record{of_type} has {} any more, so the {} stored values stay. If the field was renamed, or the credential \
         has lost a right, mend that. If it is gone for good, confirm that once with --remove-missing-fields, which is \
         removeMissingFields in the API.",
        quoted(name),
        candidates.len()
    )
}

/// For a tempID that stands in many subjects. The hash keeps those of two long ones apart.
fn shortened(temp_id: &str) -> String {
    const MAX_BYTES: usize = 512;
    match temp_id.len() > MAX_BYTES {
        true => format!("{}…{:x}", &temp_id[..temp_id.floor_char_boundary(MAX_BYTES)], xxh3_64(temp_id.as_bytes())),
        false => temp_id.to_owned(),
    }
}

pub fn relation_subject(relation: &Relation) -> String {
    let key = relation.key().map(|key| format!(" [{key}]")).unwrap_or_default();
    format!("{} {} {}{key}", relation.from, relation.predicate, relation.to)
}
