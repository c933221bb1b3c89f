//! What channels want to hear, what they know, and the messages that they get.

mod channel_view;
mod condition;
mod message;
mod route;

pub use channel_view::{AnnouncedFinding, Board, ChannelView, Thread};
pub use condition::{FindingCondition, WorkspaceCondition};
pub use message::{Announcement, Event, Health, Message, News, Notice, Summary, SummaryGroup};
pub use route::Route;
