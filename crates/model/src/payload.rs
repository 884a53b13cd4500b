//! What a source says in one ingest, whichever route it came through.

use std::sync::Arc;

use itertools::Itertools;
use strum::{IntoStaticStr, VariantArray};

use super::{
    Attributes, AttributesBuilder, CiId, Code, Coverage, Edge, EdgeName, EdgeNames, Error, Flaw, Gap, MAX_KEYS,
    MAX_NAME_BYTES, Mappings, Name, Record, Result, TextHash, Time, ValueType, check_count, check_edge_name,
    check_length, check_predicate,
};

const MAX_METHOD_DEPTH: usize = 32;
/// For an ID method's inner methods and attribute names together.
const MAX_METHOD_PARTS: usize = 1000;
/// A list of so many names is not checked for repeats. Most candidates have one, and it cannot copy much.
const SHORT_LIST: usize = 8;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Payload {
    pub cis: Arc<Vec<Candidate>>,
    pub relations: Arc<Vec<Relation>>,
    pub coverage: Coverage,
    pub mappings: Mappings,
    /// When the source was read.
    pub observed_at: Option<Time>,
    pub source_issues: Vec<SourceIssue>,
    pub safeguards: Safeguards,
}

/// Options that a raw body gives itself. They count beside those of its request, and the stricter wins.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Safeguards {
    pub dry_run: bool,
    pub strict: bool,
    pub max_removal_percent: Option<f64>,
    /// The layer for which it is meant.
    pub write_layer: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub temp_id: Name,
    pub id_method: IdMethod,
    /// Its own attributes by which it joins a CI if its ID method finds none, strongest first.
    pub keys: Box<[Name]>,
    pub same_temp_id: SameTempIdHandling,
    pub same_target: SameTargetHandling,
    pub no_target: NoTargetHandling,
    pub attributes: Attributes,
    /// In a patch, its CI is to leave the layer. Its attributes then only serve to find that.
    pub is_removal: bool,
    /// When its thing was looked at, if its record says so itself.
    pub seen_at: Option<Time>,
    /// The text from which it was read, if the same text is sure to give the same candidate.
    pub read_from: Option<TextHash>,
}

/// How a candidate finds its CI.
#[derive(Clone, Debug, PartialEq, strum::EnumCount)]
pub enum IdMethod {
    Attribute(Vec<Name>, Comparison),
    Data(Vec<(Name, Given)>, Comparison),
    AttributeExists(Vec<Name>),
    /// The attribute is this text, or an array that has it.
    HasItem {
        name: Name,
        item: Name,
    },
    Related {
        temp_id: Name,
        predicate: Name,
        direction: Direction,
    },
    TempId(Name),
    /// A CI's ID, as it was written.
    Ci(Name),
    Union(Vec<IdMethod>),
    Intersect(Vec<IdMethod>),
    InOtherLayers(Box<IdMethod>),
    /// What the first finds and the second does not.
    Except(Box<[IdMethod; 2]>),
    /// What it finds if that is exactly one CI.
    OnlyIfUnique(Box<IdMethod>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Comparison {
    pub case_insensitive: bool,
    pub ignore_placeholders: bool,
}

/// A value that is written into an ID method.
#[derive(Clone, Debug, PartialEq)]
pub enum Given {
    Null,
    Invalid(String),
    /// A record with this one attribute.
    Valid(Record),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Relation {
    pub from: Name,
    pub predicate: Name,
    pub to: Name,
    pub duplicate: DuplicateRelationHandling,
    /// It hides this relation in lower layers.
    pub is_mask: bool,
    /// In a patch, it is to leave the layer.
    pub is_removal: bool,
    /// Most relations have neither a key nor attributes, and so pay for one pointer.
    pub details: Option<Box<RelationDetails>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RelationDetails {
    key: Name,
    attributes: Attributes,
}

/// A problem that the importer itself met.
#[derive(Clone, Debug, PartialEq)]
pub struct SourceIssue {
    pub subject: String,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    Outgoing,
    Incoming,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, VariantArray, IntoStaticStr)]
pub enum SameTempIdHandling {
    Drop,
    #[default]
    DropAndWarn,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, VariantArray, IntoStaticStr)]
pub enum SameTargetHandling {
    #[default]
    Error,
    Drop,
    DropAndWarn,
    Evade,
    EvadeAndWarn,
    Merge,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, VariantArray, IntoStaticStr)]
pub enum NoTargetHandling {
    #[default]
    CreateNew,
    CreateNewAndWarn,
    Drop,
    DropAndWarn,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, VariantArray, IntoStaticStr)]
pub enum DuplicateRelationHandling {
    Error,
    Drop,
    #[default]
    DropAndWarn,
}

impl Payload {
    pub fn new(cis: Vec<Candidate>, relations: Vec<Relation>) -> Self {
        Self { cis: Arc::new(cis), relations: Arc::new(relations), ..Self::default() }
    }

    /// Finds the faults that refuse a whole payload and that its types cannot rule out.
    pub fn check(&self) -> Result<()> {
        for (i, candidate) in self.cis.iter().enumerate() {
            candidate.check().map_err(|error| error.under(format_args!("cis[{i}]")))?;
        }
        for (i, relation) in self.relations.iter().enumerate() {
            relation.check().map_err(|error| error.under(format_args!("relations[{i}]")))?;
        }
        self.coverage.check(&self.cis)?;
        if self.coverage.is_patch() { Ok(()) } else { self.refuse_removals() }
    }

    /// Completes the coverage of a checked payload. A scope without values gets the labels that the candidates
    /// carry, and what each candidate keeps joins the list of gaps.
    pub fn settle(&mut self) {
        self.coverage.settle(&self.cis, &self.relations);
    }

    /// Why the source was not read in full, if a settled payload says that it was not.
    pub fn shortfall(&self) -> Option<String> {
        self.coverage.gaps.iter().any(Gap::is_fault).then(|| match self.source_issues.as_slice() {
            [] => "a part of the source was left out, and kept as it was stored".to_owned(),
            [only] => only.message.clone(),
            [first, others @ ..] => format!("{} The source reported {} more.", first.message, others.len()),
        })
    }

    fn refuse_removals(&self) -> Result<()> {
        let candidate = self.cis.iter().position(|it| it.is_removal).map(|i| format!("cis[{i}]"));
        let relation = || self.relations.iter().position(|it| it.is_removal).map(|i| format!("relations[{i}]"));
        match candidate.or_else(relation) {
            Some(place) => {
                Err(Error::invalid("only a patch has removals. Without patch, all that the payload lacks is removed")
                    .at(format_args!("{place}.remove")))
            }
            None => Ok(()),
        }
    }
}

impl Candidate {
    /// A candidate with the default handlings.
    pub fn new(temp_id: &str, id_method: IdMethod, attributes: Attributes) -> Self {
        Self {
            temp_id: temp_id.into(),
            id_method,
            keys: Box::default(),
            same_temp_id: SameTempIdHandling::default(),
            same_target: SameTargetHandling::default(),
            no_target: NoTargetHandling::default(),
            attributes,
            is_removal: false,
            seen_at: None,
            read_from: None,
        }
    }

    /// What a message calls it.
    pub fn name(&self) -> &str {
        self.attributes.valid.display_name().unwrap_or(&self.temp_id)
    }

    fn check(&self) -> Result<()> {
        if self.temp_id.is_empty() {
            return Err(Error::invalid("it is empty").at("tempID"));
        }
        self.attributes.check()?;
        if self.keys.len() > MAX_KEYS {
            return Err(Error::new(Code::LimitExceeded, format_args!("it has more than {MAX_KEYS} names")).at("match"));
        }
        let is_faulty = |i: &usize| self.keys[*i].is_empty() || self.keys[..*i].contains(&self.keys[*i]);
        if let Some(i) = (0..self.keys.len()).find(is_faulty) {
            return Err(Error::invalid("it is empty, or repeats an earlier name").at(format_args!("match[{i}]")));
        }
        self.keys.iter().try_for_each(|key| check_length(key, MAX_NAME_BYTES)).map_err(|error| error.at("match"))?;
        let kept = self.attributes.kept();
        for (field, predicates) in [("keepRelations", &kept.relations), ("keepChildren", &kept.children)] {
            predicates.iter().try_for_each(|predicate| check_predicate(predicate).map_err(|error| error.at(field)))?;
        }
        if let Some(i) = kept.attributes.iter().position(Name::is_empty) {
            return Err(Error::invalid("it is empty").at(format_args!("keepAttributes[{i}]")));
        }
        if self.id_method.depth() > MAX_METHOD_DEPTH {
            return Err(Error::new(
                Code::LimitExceeded,
                format_args!("it is nested more than {MAX_METHOD_DEPTH} deep"),
            )
            .at("idMethod"));
        }
        check_count(self.id_method.parts(), MAX_METHOD_PARTS).map_err(|error| error.at("idMethod"))?;
        let mut result = Ok(());
        self.id_method.for_each_leaf(&mut |leaf| match leaf {
            IdMethod::Related { predicate, .. } if result.is_ok() => result = check_predicate(predicate),
            IdMethod::Ci(id)
                if let Err(error) = id.parse::<CiId>()
                    && error.code == Code::InvalidInput =>
            {
                result = Err(error)
            }
            // An attribute's value is copied each time that it is named.
            _ if leaf.names().count() > SHORT_LIST && !leaf.names().all_unique() => {
                result = Err(Error::invalid("an attribute is named more than once"));
            }
            _ if leaf.names().any(str::is_empty) => result = Err(Error::invalid("an attribute name is empty")),
            _ => {}
        });
        result.map_err(|error| error.at("idMethod"))
    }
}

impl IdMethod {
    /// Matches by the candidate's own values, exactly.
    pub fn by(names: &[&str]) -> Self {
        Self::Attribute(names.iter().copied().map(Name::from).collect(), Comparison::default())
    }

    /// Visits the methods within this one that have no inner method.
    pub fn for_each_leaf<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        match self.inner() {
            Some(inner) => inner.iter().for_each(|each| each.for_each_leaf(visit)),
            None => visit(self),
        }
    }

    /// Its inner methods, unless it is a leaf.
    pub fn inner(&self) -> Option<&[Self]> {
        match self {
            Self::Union(inner) | Self::Intersect(inner) => Some(inner),
            Self::Except(pair) => Some(pair.as_slice()),
            Self::InOtherLayers(inner) | Self::OnlyIfUnique(inner) => Some(std::slice::from_ref(inner)),
            _ => None,
        }
    }

    fn depth(&self) -> usize {
        1 + self.inner().into_iter().flatten().map(Self::depth).max().unwrap_or(0)
    }

    fn parts(&self) -> usize {
        self.names().count() + self.inner().into_iter().flatten().map(|inner| 1 + inner.parts()).sum::<usize>()
    }

    /// The attribute names that this leaf looks at.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let (names, given): (&[Name], &[(Name, Given)]) = match self {
            Self::Attribute(names, _) | Self::AttributeExists(names) => (names, &[]),
            Self::HasItem { name, .. } => (std::slice::from_ref(name), &[]),
            Self::Data(given, _) => (&[], given),
            _ => (&[], &[]),
        };
        names.iter().chain(given.iter().map(|(name, _)| name)).map(Name::as_str)
    }

    /// Only those of its CIs that the write layer describes. Another layer of the same format may use the same
    /// names for other things, so joining those is left to keys.
    pub fn in_own_layer(self) -> Self {
        Self::Except(Box::new([self.clone(), Self::InOtherLayers(Box::new(self))]))
    }

    /// The CIs to which that candidate's CI leads by the predicate, and that have the same values of `names`.
    pub fn part_of(whole: &str, predicate: &str, names: &[&str]) -> Self {
        let related =
            Self::Related { temp_id: whole.into(), predicate: predicate.into(), direction: Direction::Incoming };
        Self::Intersect(vec![related, Self::by(names)])
    }

    /// The candidate that this leaf refers to.
    pub fn temp_id(&self) -> Option<&str> {
        match self {
            Self::Related { temp_id, .. } | Self::TempId(temp_id) => Some(temp_id),
            _ => None,
        }
    }
}

impl Relation {
    pub fn new(from: &str, predicate: &str, to: &str) -> Self {
        Self {
            from: from.into(),
            predicate: predicate.into(),
            to: to.into(),
            duplicate: Default::default(),
            is_mask: false,
            is_removal: false,
            details: None,
        }
    }

    /// An empty key is none.
    #[must_use]
    pub fn with_details(self, key: &str, attributes: Attributes) -> Self {
        let has_any = !key.is_empty() || attributes != Attributes::default();
        Self { details: has_any.then(|| Box::new(RelationDetails { key: key.into(), attributes })), ..self }
    }

    pub fn key(&self) -> Option<&str> {
        Some(self.details.as_ref()?.key.as_str()).filter(|key| !key.is_empty())
    }

    pub fn attributes(&self) -> Option<&Attributes> {
        self.details.as_ref().map(|details| &details.attributes)
    }

    pub fn record(&self) -> Record {
        self.attributes().map_or_else(Record::bare, |attributes| Record::of_relation(&attributes.valid))
    }

    pub fn between(&self, from: CiId, to: CiId, names: &mut EdgeNames) -> Edge {
        let name = self.key().map_or_else(|| names.read(&self.predicate), |key| EdgeName::new(&self.predicate, key));
        Edge { from, name: if self.is_mask { name.as_mask() } else { name }, to }
    }

    fn check(&self) -> Result<()> {
        check_edge_name(&self.predicate, self.key())?;
        let Some(attributes) = self.attributes() else { return Ok(()) };
        if self.is_mask && *attributes != Attributes::default() {
            let advice = "a mask hides a whole relation, and has none. To hide one attribute, give it the type Mask";
            return Err(Error::invalid(advice).at("attributes"));
        }
        attributes.check()
    }
}

impl Given {
    pub fn new(name: &str, kind: ValueType, is_array: bool, values: &[impl AsRef<str>]) -> Self {
        let mut builder = AttributesBuilder::default();
        builder.add(name, kind, is_array, values);
        let Attributes { valid, mut flaws, .. } = builder.finish();
        match flaws.pop() {
            Some(Flaw::Invalid { cause, .. }) => Self::Invalid(cause),
            _ => Self::Valid(valid),
        }
    }
}

impl NoTargetHandling {
    pub fn drops(self) -> bool {
        matches!(self, Self::Drop | Self::DropAndWarn)
    }
}

impl Direction {
    /// The one that is given, or else both.
    pub fn each(given: Option<Self>) -> impl Iterator<Item = Self> {
        [Self::Outgoing, Self::Incoming].into_iter().filter(move |each| given.is_none_or(|given| given == *each))
    }

    pub fn reversed(self) -> Self {
        match self {
            Self::Outgoing => Self::Incoming,
            Self::Incoming => Self::Outgoing,
        }
    }
}
