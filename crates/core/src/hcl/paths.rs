//! The paths outside its own folders that the code mentions, which a mirror has to hold as well.

use std::collections::BTreeSet;

use super::Code;
use super::code::join;
use super::syntax::{Expr, Syntax};

impl Code {
    /// The paths are relative to the root module. A computed path counts as the folder that its fixed beginning names.
    /// Some may not exist, since it is not known here which module a plain `../x` is joined to.
    pub fn outside_paths(&self) -> BTreeSet<String> {
        let mut paths = BTreeSet::new();
        for module in &self.modules {
            paths.insert(module.folder.clone());
            for expression in module.expressions() {
                collect(expression, &module.folder, &mut paths);
            }
        }
        for assignment in &self.assignments {
            collect(&assignment.value, "", &mut paths);
        }
        paths
    }
}

/// `folder` is that of the module in which the expression stands.
fn collect(expression: &Expr, folder: &str, paths: &mut BTreeSet<String>) {
    if let Some(text) = expression.as_str() {
        add_paths(&upward_paths(text, false), None, folder, paths);
    } else if let Syntax::Template(parts) = &expression.syntax {
        for (position, part) in parts.iter().enumerate() {
            let Some(text) = part.as_str() else {
                collect(part, folder, paths);
                continue;
            };
            let base = parts[..position].last().and_then(|before| folder_named_by(before, folder));
            let goes_on = position + 1 < parts.len();
            add_paths(&upward_paths(text, goes_on), base.as_deref(), folder, paths);
        }
    } else {
        if let Some(named) = folder_named_by(expression, folder) {
            paths.insert(named);
        }
        for child in expression.children() {
            collect(child, folder, paths);
        }
    }
}

/// `base` is the folder that stands before the text, as in `"${path.module}/../x"`. Without one, a path may start at
/// the root module or at the module's own folder.
fn add_paths(relative: &[&str], base: Option<&str>, folder: &str, paths: &mut BTreeSet<String>) {
    for path in relative {
        for start in base.map_or(vec!["", folder], |base| vec![base]) {
            paths.insert(join(start, path));
        }
    }
}

/// The fixed beginning of each path in the text that has a `..` step. `goes_on` says that an interpolation follows.
fn upward_paths(text: &str, goes_on: bool) -> Vec<&str> {
    let mut paths = Vec::new();
    // The text may be a command line of several words, or one path with spaces.
    for word in text.split_whitespace().chain([text]) {
        if !word.split('/').any(|step| step == "..") {
            continue;
        }
        let mut fixed = word;
        if goes_on
            && text.ends_with(word)
            && let Some((folder, _unfinished_name)) = word.rsplit_once('/')
        {
            fixed = folder;
        }
        // These begin a wildcard of `fileset`, or a verb of `format`.
        let fixed = fixed.split(['*', '%']).next().unwrap_or_default();
        paths.push(fixed.trim_start_matches('/'));
    }
    paths
}

fn folder_named_by(expression: &Expr, folder: &str) -> Option<String> {
    match &expression.syntax {
        Syntax::Call(name, arguments) if name == "abspath" => folder_named_by(arguments.first()?, folder),
        Syntax::Call(name, arguments) if name == "dirname" => {
            Some(join(&folder_named_by(arguments.first()?, folder)?, ".."))
        }
        Syntax::Access(..) => match expression.static_steps()?.join(".").as_str() {
            "path.module" => Some(folder.to_owned()),
            "path.root" | "path.cwd" => Some(String::new()),
            _ => None,
        },
        _ => None,
    }
}
