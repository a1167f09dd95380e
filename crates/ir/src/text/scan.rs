//! The words, strings and signs of the text form.

use std::str::FromStr;

use super::ParseError;

pub(super) type Result<T> = std::result::Result<T, ParseError>;

/// A place in the text. It always rests at the start of a token, at a line's end or at the text's.
#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let mut scanner = Self { text, rest: text };
        scanner.advance(0);
        scanner.blank_lines();
        scanner
    }

    /// An error at this place.
    pub(super) fn error(&self, message: impl Into<String>) -> ParseError {
        let before = &self.text[..self.text.len() - self.rest.len()];
        let line = before.rsplit('\n').next().unwrap_or(before);
        ParseError {
            line: before.matches('\n').count() + 1,
            column: line.chars().count() + 1,
            message: message.into(),
        }
    }

    /// An error that says what should stand here, and what does.
    pub(super) fn expected(&self, what: &str) -> ParseError {
        let found = match (self.peek(), self.rest.chars().next()) {
            (_, None) => "the end of the text".into(),
            (_, Some('\n')) => "the end of the line".into(),
            ("", Some(sign)) => format!("`{}`", sign.escape_debug()),
            (word, _) => format!("`{word:.40}`"),
        };
        self.error(format!("expected {what}, found {found}"))
    }

    /// The word that stands here, or an empty one. Numbers are words.
    pub(super) fn peek(&self) -> &'a str {
        let in_word = |c: char| c.is_ascii_alphanumeric() || "_.+-".contains(c);
        &self.rest[..self.rest.find(|c| !in_word(c)).unwrap_or(self.rest.len())]
    }

    /// Takes a word that `read` makes something of.
    pub(super) fn word<T>(
        &mut self,
        what: &str,
        read: impl FnOnce(&'a str) -> Option<T>,
    ) -> Result<T> {
        let word = self.peek();
        let value = read(word).ok_or_else(|| self.expected(what))?;
        self.advance(word.len());
        Ok(value)
    }

    /// Takes one of some words, and gives what it stands for.
    pub(super) fn choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Result<T> {
        match choices.iter().find(|(word, _)| self.eat_keyword(word)) {
            Some(&(_, value)) => Ok(value),
            None => {
                let words: Vec<_> = choices
                    .iter()
                    .map(|(word, _)| format!("`{word}`"))
                    .collect();
                Err(self.expected(&words.join(" or ")))
            }
        }
    }

    pub(super) fn keyword(&mut self, word: &str) -> Result<()> {
        self.choice(&[(word, ())])
    }

    pub(super) fn eat_keyword(&mut self, word: &str) -> bool {
        let found = self.peek() == word;
        if found {
            self.advance(word.len());
        }
        found
    }

    pub(super) fn number<T: FromStr>(&mut self, what: &str) -> Result<T> {
        self.word(what, |word| word.parse().ok())
    }

    /// Takes a list of numbers in square brackets.
    pub(super) fn shape<T: FromStr>(&mut self) -> Result<Vec<T>> {
        self.sign('[')?;
        if self.eat(']') {
            return Ok(Vec::new());
        }
        let lengths = self.list(|scanner| scanner.number("a length"))?;
        self.sign(']')?;
        Ok(lengths)
    }

    /// Takes one or more things with commas between.
    pub(super) fn list<T>(
        &mut self,
        mut one: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut all = vec![one(self)?];
        while self.eat(',') {
            all.push(one(self)?);
        }
        Ok(all)
    }

    pub(super) fn at(&self, sign: char) -> bool {
        self.rest.starts_with(sign)
    }

    pub(super) fn eat(&mut self, sign: char) -> bool {
        let found = self.at(sign);
        if found {
            self.advance(sign.len_utf8());
        }
        found
    }

    pub(super) fn sign(&mut self, sign: char) -> Result<()> {
        match self.eat(sign) {
            true => Ok(()),
            false => Err(self.expected(&format!("`{sign}`"))),
        }
    }

    pub(super) fn string(&mut self) -> Result<String> {
        let Some(mut rest) = self.rest.strip_prefix('"') else {
            return Err(self.expected("a string in quotes"));
        };
        let mut string = String::new();
        loop {
            let end = rest.find(['"', '\\', '\n']).unwrap_or(rest.len());
            string.push_str(&rest[..end]);
            rest = &rest[end..];
            if rest.starts_with('"') {
                self.rest = rest;
                self.advance(1);
                return Ok(string);
            }
            let Some(escaped) = rest.strip_prefix('\\') else {
                return Err(self.error("this string does not end on its line"));
            };
            let (c, after) = unescape(escaped).ok_or_else(|| {
                Self { rest, ..*self }.error(r#"the escapes are `\"`, `\\`, `\n` and `\u{...}`"#)
            })?;
            string.push(c);
            rest = after;
        }
    }

    /// Takes the end of a line, or of the text, and the blank lines after it.
    pub(super) fn end_of_line(&mut self) -> Result<()> {
        if !self.at('\n') && !self.is_done() {
            return Err(self.expected("the end of the line"));
        }
        self.blank_lines();
        Ok(())
    }

    pub(super) fn blank_lines(&mut self) {
        while self.eat('\n') {}
    }

    pub(super) fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    /// Moves on by some bytes, and then past spaces and a comment.
    fn advance(&mut self, bytes: usize) {
        self.rest = self.rest[bytes..].trim_start_matches([' ', '\t', '\r']);
        if self.rest.starts_with("//") {
            self.rest = self.rest.trim_start_matches(|c| c != '\n');
        }
    }
}

/// The character that the text after a backslash stands for, and what follows it.
fn unescape(text: &str) -> Option<(char, &str)> {
    match text.split_at_checked(1)? {
        ("\"", rest) => Some(('"', rest)),
        ("\\", rest) => Some(('\\', rest)),
        ("n", rest) => Some(('\n', rest)),
        ("u", rest) => {
            let (digits, rest) = rest.strip_prefix('{')?.split_once('}')?;
            Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, rest))
        }
        _ => None,
    }
}
