//! Cloud Monitoring's filter language, as far as it selects series by type and label.

use std::iter::Peekable;
use std::vec::IntoIter;

const MAX_NESTING: usize = 32;

#[derive(Debug)]
pub enum Filter {
    All(Vec<Filter>),
    Any(Vec<Filter>),
    Not(Box<Filter>),
    /// A selector such as `metric.labels.job_id`, and the test of its value.
    Test(String, Test),
}

#[derive(Debug)]
pub enum Test {
    OneOf(Vec<String>),
    StartsWith(String),
    EndsWith(String),
    HasSubstring(String),
}

impl Filter {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut parser = Parser { tokens: tokenize(text)?.into_iter().peekable() };
        let filter = parser.conjunction(0)?;
        match parser.tokens.next() {
            None => Ok(filter),
            Some(token) => Err(format!("unexpected {token:?}")),
        }
    }

    /// Whether a series passes. `None` if that depends on a selector for which `value_of` has no value.
    pub fn passes<'a>(&self, value_of: &impl Fn(&str) -> Option<&'a str>) -> Option<bool> {
        let combine = |parts: &[Filter], decisive: bool| {
            let results: Vec<_> = parts.iter().map(|part| part.passes(value_of)).collect();
            if results.contains(&Some(decisive)) {
                Some(decisive)
            } else {
                (!results.contains(&None)).then_some(!decisive)
            }
        };
        match self {
            Self::All(parts) => combine(parts, false),
            Self::Any(parts) => combine(parts, true),
            Self::Not(inner) => inner.passes(value_of).map(|passes| !passes),
            Self::Test(selector, test) => value_of(selector).map(|value| match test {
                Test::OneOf(choices) => choices.iter().any(|choice| choice == value),
                Test::StartsWith(prefix) => value.starts_with(prefix),
                Test::EndsWith(suffix) => value.ends_with(suffix),
                Test::HasSubstring(part) => value.contains(part),
            }),
        }
    }

    /// The only values of a selector that can pass, if the filter lists them.
    pub fn required(&self, wanted: &str) -> Option<&[String]> {
        match self {
            Self::All(parts) => parts.iter().find_map(|part| part.required(wanted)),
            Self::Any(parts) if parts.len() == 1 => parts[0].required(wanted),
            Self::Test(selector, Test::OneOf(values)) if selector == wanted => Some(values),
            _ => None,
        }
    }
}

#[derive(Debug, PartialEq)]
enum Token {
    Word(String),
    Quoted(String),
    Sign(char),
}

fn tokenize(text: &str) -> Result<Vec<Token>, String> {
    let in_word = |letter: &char| letter.is_ascii_alphanumeric() || "._-".contains(*letter);
    let mut letters = text.chars().peekable();
    let mut tokens = Vec::new();
    while let Some(letter) = letters.next() {
        match letter {
            '"' => {
                let mut quoted = String::new();
                loop {
                    match letters.next().ok_or("a string is not closed")? {
                        '"' => break,
                        '\\' => quoted.extend(letters.next()),
                        other => quoted.push(other),
                    }
                }
                tokens.push(Token::Quoted(quoted));
            }
            '(' | ')' | ',' | '=' | '!' | ':' => tokens.push(Token::Sign(letter)),
            _ if letter.is_whitespace() => {}
            _ if in_word(&letter) => {
                let rest = std::iter::from_fn(|| letters.next_if(in_word));
                tokens.push(Token::Word(std::iter::once(letter).chain(rest).collect()));
            }
            _ => return Err(format!("unexpected {letter:?}")),
        }
    }
    Ok(tokens)
}

struct Parser {
    tokens: Peekable<IntoIter<Token>>,
}

impl Parser {
    fn take_sign(&mut self, sign: char) -> bool {
        self.tokens.next_if_eq(&Token::Sign(sign)).is_some()
    }

    fn take_word(&mut self, word: &str) -> bool {
        self.tokens.next_if(|token| matches!(token, Token::Word(found) if found == word)).is_some()
    }

    fn expect(&mut self, sign: char) -> Result<(), String> {
        if self.take_sign(sign) { Ok(()) } else { Err(format!("expected {sign:?}")) }
    }

    /// AND may be left out, and binds less tightly than OR.
    fn conjunction(&mut self, depth: usize) -> Result<Filter, String> {
        let mut parts = vec![self.disjunction(depth)?];
        while self.tokens.peek().is_some_and(|token| *token != Token::Sign(')')) {
            self.take_word("AND");
            parts.push(self.disjunction(depth)?);
        }
        Ok(Filter::All(parts))
    }

    fn disjunction(&mut self, depth: usize) -> Result<Filter, String> {
        let mut parts = vec![self.term(depth)?];
        while self.take_word("OR") {
            parts.push(self.term(depth)?);
        }
        Ok(Filter::Any(parts))
    }

    fn term(&mut self, depth: usize) -> Result<Filter, String> {
        if depth > MAX_NESTING {
            return Err("nested too deeply".to_owned());
        }
        if self.take_word("NOT") {
            return Ok(Filter::Not(Box::new(self.term(depth + 1)?)));
        }
        if self.take_sign('(') {
            let inner = self.conjunction(depth + 1)?;
            return self.expect(')').map(|()| inner);
        }
        let selector = self.selector()?;
        if self.take_sign(':') {
            return Ok(Filter::Test(selector, Test::HasSubstring(self.quoted()?)));
        }
        let negated = self.take_sign('!');
        self.expect('=')?;
        let test = Filter::Test(selector, self.test()?);
        Ok(if negated { Filter::Not(Box::new(test)) } else { test })
    }

    fn selector(&mut self) -> Result<String, String> {
        let Some(Token::Word(mut selector)) = self.tokens.next() else { return Err("expected a selector".to_owned()) };
        if selector.ends_with('.') {
            selector += &self.quoted()?;
        }
        let selector = selector.replacen(".label.", ".labels.", 1);
        let known = ["project", "metric.type", "resource.type"].contains(&selector.as_str())
            || ["metric.labels.", "resource.labels."].iter().any(|prefix| selector.starts_with(prefix));
        if known { Ok(selector) } else { Err(format!("unknown selector {selector:?}")) }
    }

    fn test(&mut self) -> Result<Test, String> {
        let function = match self.tokens.next() {
            Some(Token::Word(function)) if self.take_sign('(') => function,
            Some(Token::Quoted(value) | Token::Word(value)) => return Ok(Test::OneOf(vec![value])),
            _ => return Err("expected a value".to_owned()),
        };
        let mut arguments = vec![self.quoted()?];
        while self.take_sign(',') {
            arguments.push(self.quoted()?);
        }
        self.expect(')')?;
        match (function.as_str(), arguments.as_slice()) {
            ("one_of", _) => Ok(Test::OneOf(arguments)),
            ("starts_with", [prefix]) => Ok(Test::StartsWith(prefix.clone())),
            ("ends_with", [suffix]) => Ok(Test::EndsWith(suffix.clone())),
            ("has_substring", [part]) => Ok(Test::HasSubstring(part.clone())),
            _ => Err(format!("unknown function {function}, or too many arguments")),
        }
    }

    fn quoted(&mut self) -> Result<String, String> {
        match self.tokens.next() {
            Some(Token::Quoted(text)) => Ok(text),
            _ => Err("expected a quoted string".to_owned()),
        }
    }
}
