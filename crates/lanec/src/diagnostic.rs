//! Errors, and how they are shown.

use std::any::Any;
use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use lanec_ir::Error;
use lanec_read::Inputs;

/// Where the cause of a failure lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// The options name no target that lanec has.
    Options,
    /// The input is invalid, or needs something that lanec or the cpu lacks.
    Input,
    /// A bug in lanec.
    Internal,
}

/// Why a compilation failed.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    fault: Fault,
    file: usize,
    error: Error,
}

impl Diagnostic {
    pub(crate) fn new(fault: Fault, error: Error) -> Self {
        Self { fault, file: 0, error }
    }

    pub(crate) fn in_inputs(inputs: Inputs, error: Error) -> Self {
        let Some((file, offset)) = error.offset().map(|offset| inputs.locate(offset)) else {
            return Self::new(Fault::Input, error);
        };
        Self { fault: Fault::Input, file, error: error.moved(|_| offset) }
    }

    pub(crate) fn from_panic(panic: &(dyn Any + Send), progress: &str) -> Self {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        let error = Error::new(format!("internal error {progress}: {}", text.unwrap_or("no reason was given")));
        Self::new(Fault::Internal, error.with_help("this is a bug in lanec; please report it with the input"))
    }

    /// Where the cause lies.
    pub fn fault(&self) -> Fault {
        self.fault
    }

    /// The cause, as one sentence.
    pub fn message(&self) -> &str {
        self.error.message()
    }

    /// Advice on what to change.
    pub fn help(&self) -> Option<&str> {
        self.error.help()
    }

    /// Which of the [`Inputs`] the fault lies in, counting the modules and then the libraries.
    pub fn file(&self) -> usize {
        self.file
    }

    /// The byte of that file at which the fault lies.
    pub fn offset(&self) -> Option<usize> {
        self.error.offset().map(|offset| offset as usize)
    }

    /// The message as `rustc` would show it, with the line at fault. `input` is the [file](Self::file) at `path`.
    pub fn render(&self, path: &str, input: &[u8]) -> String {
        let mut group = Group::with_title(Level::ERROR.primary_title(self.message()));
        let is_binary = lanec_read::is_bitcode(input);
        if let Some(offset) = self.offset().filter(|_| is_binary) {
            group = group.element(Level::NOTE.message(format!("at byte {offset} of {path}")));
        }
        let excerpt = self.offset().filter(|_| !is_binary).and_then(|offset| Excerpt::around(input, offset));
        if let Some(Excerpt { line, text, span }) = &excerpt {
            let snippet = Snippet::source(text).path(path).line_start(*line);
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(span.clone())));
        }
        if let Some(help) = self.help() {
            group = group.element(Level::HELP.message(help));
        }
        Renderer::plain().render(&[group])
    }
}

/// One line of the input, and the token in it that is at fault.
struct Excerpt {
    line: usize,
    text: String,
    span: std::ops::Range<usize>,
}

impl Excerpt {
    fn around(input: &[u8], offset: usize) -> Option<Self> {
        let (before, after) = input.split_at_checked(offset)?;
        let is_newline = |byte: &u8| *byte == b'\n';
        let head = String::from_utf8_lossy(before.rsplit(is_newline).next()?);
        let tail = String::from_utf8_lossy(after.split(is_newline).next()?);
        let (head, tail) = (head.trim_start_matches('\u{FEFF}'), tail.trim_end());
        let token = tail.char_indices().skip(1).find(|&(_, next)| " ,()[]{}<>".contains(next));
        let span = head.len()..head.len() + token.map_or(tail.len(), |(end, _)| end);
        Some(Self { line: before.split(is_newline).count(), text: [head, tail].concat(), span })
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl std::error::Error for Diagnostic {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_reported_as_our_bug() {
        let diagnostic = Diagnostic::from_panic(&"index out of bounds", "after the pass `combine` on `f`");
        let shown = diagnostic.render("a.ll", b"");
        assert!(shown.contains("`combine` on `f`: index out of bounds") && shown.contains("bug in lanec"), "{shown}");
    }
}
