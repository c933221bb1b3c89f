//! The vocabulary that every other module shares. Plain data, with no I/O.

mod access;
mod address;
mod alert;
mod attribution;
mod change;
mod channel;
mod digest;
mod finding;
mod fix;
mod forge;
mod history;
mod hours;
mod job;
mod observation;
mod queue;
mod record;
mod report;
mod repository;
mod retention;
mod schedule;
mod secret;
mod settings;
mod shape;
mod situation;
mod text;
mod triage;
mod value;
mod workspace;

pub use access::{Access, Actor, Credential, Oidc, Role, Token, is_loopback_host};
pub use address::{Address, InstanceKey};
pub use alert::{
    Board, Call, DeliveryRecord, DeliveryStatus, Event, Group, Health, Message, News, Notice, Summary, Thread, Told,
    ToldFinding,
};
pub use attribution::{Attribution, Locator, Question};
pub use change::{Change, Member, Path, Step};
pub use channel::{Channel, Receiver, Route};
pub use digest::{Digest, MaskKey};
pub use finding::{Cause, Finding, Kind, Link, Location, Noise, NoiseReason, OnApply, Severity, ShownChange};
pub use fix::{Fix, FixOutcome, FixRecord, MadeFix, PatchedFile, PullRequest, Strategy};
pub use forge::{Forge, ForgeKind, Proposal, Revision, without_credentials};
pub use history::{FindingState, Followed, Repeat, Resolution, ResolvedFinding, TrackedFinding, Trail, Transition};
pub use hours::Hours;
pub use job::{Answer, Effort, Fingerprint, FixJob, Freshness, Job, Order, Outcome, Seen, Task};
pub use observation::{
    Action, Attribute, Case, Claim, Declared, Identity, Inventory, Memory, Neighbour, Observation, Origin, Upstream,
};
pub use queue::{Queue, QueueLogin};
pub use record::{
    CheckRecord, CheckStatus, Episode, EventRecord, Page, Snapshot, SnapshotRecord, Tally, Trigger, WorkspaceRecord,
    WorkspaceStatus,
};
pub use report::{Diagnostic, FailedCheck, Report, Status, Tool, WorkspaceReport};
pub use repository::{Globs, Override, Push, Repository, Root, Selection};
pub use retention::Retention;
pub use schedule::{Schedule, parse_duration, parse_length, parse_wait};
pub use secret::{Secret, SecretSource};
pub use settings::Settings;
pub use shape::{Form, Schemas, Shape};
pub use situation::{Situation, Standing};
pub use text::{hex, sha256, shorten};
pub use triage::{AuditEntry, Triage, TriageAction, TriageRequest, TriageStatus};
pub use value::{Document, Value};
pub use workspace::{LimitGroup, Mode, Setting, Workspace, in_segment};
