//! One line per running check, drawn only on a terminal.

use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

pub fn line(all: &MultiProgress, name: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{spinner} {prefix:.bold} {wide_msg} {elapsed}").expect("a valid template");
    let line = ProgressBar::new_spinner().with_style(style).with_prefix(name.to_owned());
    let line = all.add(line.with_finish(ProgressFinish::AndClear));
    line.enable_steady_tick(Duration::from_millis(120));
    line
}
