//! Something wrong or risky in a configuration, with its cause and its fix.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub severity: Severity,
    /// The argument at fault, with dots for nesting: `rollout.health.period`, `labels.team`.
    pub at: String,
    pub summary: String,
    pub cause: String,
    pub fix: String,
}

impl Problem {
    pub fn error(at: impl Into<String>, summary: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            at: at.into(),
            summary: summary.into(),
            cause: String::new(),
            fix: String::new(),
        }
    }

    pub fn warning(at: impl Into<String>, summary: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(at, summary) }
    }

    pub fn cause(self, cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), ..self }
    }

    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: fix.into(), ..self }
    }

    /// Adds a paragraph after the cause.
    pub fn adding(self, paragraph: &str) -> Self {
        Self { cause: format!("{}\n\n{paragraph}", self.cause).trim().to_owned(), ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub fn detail(&self) -> String {
        format!("{}\n\n{}", self.cause, self.fix).trim().to_owned()
    }
}

/// The candidate that `typed` most likely misspells, allowing one slip in every four letters, three at most.
/// Letter case and separators cost nothing, so that `snake_case` finds `camelCase`.
pub fn near_miss<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let letters = |name: &str| name.to_lowercase().replace(['_', '-', ' '], "");
    // A comparison costs the product of the two lengths, and nobody types so long a name.
    let typed = Some(letters(typed)).filter(|typed| typed.len() <= 100)?;
    let slips = |candidate: &str| {
        let (allowed, candidate) = ((candidate.len() / 4).clamp(1, 3), letters(candidate));
        let is_close_in_length = candidate.len().abs_diff(typed.len()) <= 3;
        is_close_in_length.then(|| strsim::osa_distance(&typed, &candidate)).filter(|slips| *slips <= allowed)
    };
    let likeliest = candidates.into_iter().filter_map(|candidate| Some((slips(candidate)?, candidate))).min();
    likeliest.map(|(_, candidate)| candidate)
}

/// As much of a user's text as a message should quote.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(200) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// `a`, `a and b`, `a, b and c`.
pub fn and_list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    joined(items, "and")
}

/// `a`, `a or b`, `a, b or c`.
pub fn or_list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    joined(items, "or")
}

fn joined<T: AsRef<str>>(items: impl IntoIterator<Item = T>, word: &str) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} {word} {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}
