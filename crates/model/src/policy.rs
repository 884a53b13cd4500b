//! What holds for each sort of source, unless its layer or its request says otherwise.
//!
//! The writer of a raw payload says that it is whole. For every other source we decide that, so we answer for it.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum SourceKind {
    #[default]
    Raw,
    Records,
    Context,
    Ansible,
    Insight,
    Integration,
    JupiterOne,
}

pub struct Policy {
    pub removal_limit: Option<RemovalLimit>,
    /// For how long a CI that it removed may come back under its ID.
    pub remember_days: u16,
    /// No CI at all is far more often an error page or a wrong folder than an empty inventory.
    pub needs_a_ci: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RemovalLimit {
    /// At most this share of the attributes and relations may go.
    Percent(f64),
    /// Many CIs may not go if fewer than half as many as before are then left. It looks at shrinking and not at
    /// turnover, because pods and cloud instances are replaced all the time.
    Shrinking,
}

impl RemovalLimit {
    pub const OF_EXPIRY: Self = Self::Shrinking;
}

impl SourceKind {
    pub fn policy(self) -> Policy {
        let guarded = Policy { removal_limit: Some(RemovalLimit::Shrinking), remember_days: 30, needs_a_ci: true };
        match self {
            Self::Raw => Policy { removal_limit: None, remember_days: 0, needs_a_ci: false },
            // A filtered export looks just like a shrunken inventory, and a wrong key like a new one.
            Self::Records => Policy { removal_limit: Some(RemovalLimit::Percent(50.0)), ..guarded },
            Self::Context | Self::Ansible | Self::Insight => guarded,
            // A run whose steps all failed has no CI either, and its issues must still be stored.
            Self::Integration | Self::JupiterOne => Policy { needs_a_ci: false, ..guarded },
        }
    }
}
