//! Rust files as tokens, so that no check is misled by a comment or a string.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use proc_macro2::{TokenStream, TokenTree};

use crate::cargo::root;
use crate::files::{files_under, read};

pub struct SourceFile {
    pub path: PathBuf,
    pub tokens: Vec<TokenTree>,
}

impl SourceFile {
    pub fn parse(path: PathBuf, text: &str) -> Result<Self> {
        match text.parse::<TokenStream>() {
            Ok(stream) => Ok(Self { path, tokens: stream.into_iter().collect() }),
            Err(cause) => Err(anyhow!("{} is not Rust: {cause}", path.display())),
        }
    }

    /// None, if there is no such folder.
    pub fn all_under(folder: &Path) -> Result<Vec<Self>> {
        let mut files = Vec::new();
        if !folder.is_dir() {
            return Ok(files);
        }
        for path in files_under(folder, "rs")? {
            let text = read(&path)?;
            files.push(Self::parse(path, &text)?);
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    pub fn name(&self) -> String {
        self.path.strip_prefix(root()).unwrap_or(&self.path).display().to_string()
    }

    /// Asks `check` at every token, with the tokens before it and from it on within its brackets.
    pub fn faults(
        &self,
        check: impl Fn(&[TokenTree], &[TokenTree]) -> Option<String>,
    ) -> Vec<String> {
        let mut faults = Vec::new();
        let mut pending = vec![self.tokens.clone()];
        while let Some(tokens) = pending.pop() {
            for (position, token) in tokens.iter().enumerate() {
                if let Some(problem) = check(&tokens[..position], &tokens[position..]) {
                    faults.push(format!(
                        "{}:{}: {problem}",
                        self.name(),
                        token.span().start().line
                    ));
                }
                pending.extend(inside(token));
            }
        }
        faults
    }
}

/// The tokens between a pair of brackets.
pub fn inside(token: &TokenTree) -> Option<Vec<TokenTree>> {
    let TokenTree::Group(group) = token else { return None };
    Some(group.stream().into_iter().collect())
}

/// Whether `token` is this word or this one sign.
pub fn is(token: &TokenTree, text: &str) -> bool {
    match token {
        TokenTree::Ident(word) => word == text,
        TokenTree::Punct(sign) => text.chars().eq([sign.as_char()]),
        TokenTree::Group(_) | TokenTree::Literal(_) => false,
    }
}

pub fn starts_with(tokens: &[TokenTree], texts: &[&str]) -> bool {
    tokens.len() >= texts.len() && tokens.iter().zip(texts).all(|(token, text)| is(token, text))
}

pub fn ends_with(tokens: &[TokenTree], texts: &[&str]) -> bool {
    starts_with(&tokens[tokens.len().saturating_sub(texts.len())..], texts)
}
