//! The paths outside its own folders that the code mentions, which a mirror has to hold as well.

use std::collections::BTreeSet;

use super::Code;
use super::code::join;
use super::syntax::{Expr, Syntax};

impl Code {
    /// Relative to the root module. A computed path counts as the folder that its fixed beginning names. Some may
    /// not exist, since it is not known here which module a plain `../x` is joined to.
    pub fn outside_paths(&self) -> BTreeSet<String> {
        let mut paths: BTreeSet<String> = self.modules.iter().map(|module| module.folder.clone()).collect();
        let assigned = self.assignments.iter().map(|assignment| (&assignment.value, ""));
        let written = self
            .modules
            .iter()
            .flat_map(|module| module.expressions().map(|expression| (expression, module.folder.as_str())));
        for (expression, folder) in written.chain(assigned) {
            collect(expression, folder, &mut paths);
        }
        paths
    }
}

fn collect(expression: &Expr, folder: &str, paths: &mut BTreeSet<String>) {
    let mut add = |text: &str, is_whole: bool, base: Option<String>| {
        // A command line holds several words.
        for word in text.split_whitespace().chain([text]).filter(|word| word.split('/').any(|part| part == "..")) {
            let fixed = if is_whole || !text.ends_with(word) {
                word
            } else {
                word.rsplit_once('/').map_or(word, |(fixed, _)| fixed)
            };
            let fixed = fixed.split(['*', '%']).next().unwrap_or_default().trim_start_matches('/');
            match &base {
                Some(base) => drop(paths.insert(join(base, fixed))),
                None => paths.extend([fixed.to_owned(), join(folder, fixed)]),
            }
        }
    };
    match &expression.syntax {
        Syntax::Literal(_) => expression.as_str().into_iter().for_each(|text| add(text, true, None)),
        Syntax::Template(parts) => {
            for (position, part) in parts.iter().enumerate() {
                let base = position.checked_sub(1).and_then(|before| folder_named_by(&parts[before], folder));
                part.as_str().into_iter().for_each(|text| add(text, position + 1 == parts.len(), base.clone()));
            }
            parts.iter().filter(|part| part.as_str().is_none()).for_each(|part| collect(part, folder, paths));
        }
        _ => {
            paths.extend(folder_named_by(expression, folder));
            expression.children().into_iter().for_each(|child| collect(child, folder, paths));
        }
    }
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
