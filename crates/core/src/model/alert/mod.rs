//! What channels want to hear, what they know, and the messages that they get.

mod message;
mod route;
mod situation;
mod told;

pub use message::{Call, Event, Group, Health, Message, News, Notice, Summary};
pub use route::Route;
pub use situation::{Situation, Standing};
pub use told::{Board, Thread, Told, ToldFinding};
