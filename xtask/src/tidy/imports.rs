//! The paths that one file imports and uses.

use std::collections::BTreeMap;

use proc_macro2::TokenTree;

use super::source::{ends_with, inside, is, starts_with};

/// A path's words, such as `crate`, `link` and `Link`.
pub type PathSegments = Vec<String>;

#[derive(Default)]
pub struct Imports {
    /// The path behind each name that a `use` brings in.
    pub names: BTreeMap<String, PathSegments>,
    /// Every path of the file, but for its unit tests and its re-exports.
    pub used: Vec<PathSegments>,
}

impl Imports {
    pub fn of(tokens: &[TokenTree]) -> Self {
        let mut imports = Self::default();
        imports.scan(tokens);
        imports
    }

    fn scan(&mut self, tokens: &[TokenTree]) {
        let mut position = 0;
        while position < tokens.len() {
            let (before, from) = tokens.split_at(position);
            // In `use<'a>` it is a bound, and no import.
            if is(&from[0], "use") && !starts_with(from, &["use", "<"]) {
                let length = from.iter().position(|token| is(token, ";")).unwrap_or(from.len());
                self.add_use(&from[1..length], Vec::new(), ends_in_visibility(before));
                position += length;
            } else if starts_with(from, &["mod", "tests"]) {
                position += 3;
            } else if matches!(from[0], TokenTree::Ident(_)) && !ends_with(before, &["."]) {
                let (words, after) = leading_path(from);
                self.used.push(words);
                position = tokens.len() - after.len();
            } else {
                self.scan(&inside(&from[0]).unwrap_or_default());
                position += 1;
            }
        }
    }

    /// `tree` is such as `a::b`, `a::b as c`, `a::*` or `a::{..}`, and stands after `path`.
    fn add_use(&mut self, tree: &[TokenTree], mut path: PathSegments, is_reexport: bool) {
        let (words, after) = leading_path(tree);
        path.extend(words);
        if let Some(list) = after.last().and_then(inside) {
            for branch in list.split(|token| is(token, ",")).filter(|branch| !branch.is_empty()) {
                self.add_use(branch, path.clone(), is_reexport);
            }
            return;
        }
        path.pop_if(|word| word == "self");
        if ends_with(after, &["*"]) {
            path.push("*".to_owned());
        } else if let [_as, name] = after {
            self.names.insert(name.to_string(), path.clone());
        } else if let Some(name) = path.last() {
            self.names.insert(name.clone(), path.clone());
        }
        if !is_reexport {
            self.used.push(path);
        }
    }
}

/// Whether the last of `tokens` are `pub` or `pub(..)`.
fn ends_in_visibility(tokens: &[TokenTree]) -> bool {
    match tokens {
        [before @ .., TokenTree::Group(_)] => ends_with(before, &["pub"]),
        _ => ends_with(tokens, &["pub"]),
    }
}

/// The words of `a::b::c` at the start of `tokens`, and what follows them.
fn leading_path(mut tokens: &[TokenTree]) -> (PathSegments, &[TokenTree]) {
    let mut words = Vec::new();
    while let [TokenTree::Ident(word), after @ ..] = tokens {
        words.push(word.to_string());
        if !starts_with(after, &[":", ":"]) {
            return (words, after);
        }
        tokens = &after[2..];
    }
    (words, tokens)
}
