//! Reads the tables in a text: CSV, TSV and Markdown, each with a header.

use std::ops::Range;

use memchr::memchr;

const DELIMITERS: [char; 4] = ['\t', '|', ',', ';'];
const LONGEST_LABEL: usize = 64;
const MOST_WORDS_IN_A_LABEL: usize = 4;

/// A table's labels, and where the cells of each row are.
pub(super) struct Grid<'a> {
    pub labels: Vec<&'a str>,
    text: &'a str,
    delimiter: char,
    /// Where the next row starts.
    position: usize,
}

/// Calls `visit` with each table. A header is the first line, or follows a blank line, a heading, a
/// fence or a colon, or is Markdown's. Other lines cost only the search for their ends.
pub(super) fn for_each_grid(text: &str, mut visit: impl FnMut(&mut Grid<'_>)) {
    let mut start = 0;
    let mut may_be_header = true;
    while let Some(rest) = text.get(start..)
        && let Some(length) = memchr(b'\n', rest.as_bytes())
    {
        let line = rest.get(..length).unwrap_or_default().trim_ascii_end();
        start += length + 1;
        let next_line = || text.get(start..)?.lines().next();
        let is_markdown = line.starts_with('|') && next_line().is_some_and(is_rule);
        if (may_be_header || is_markdown)
            && let Some(mut grid) = Grid::under(line, text, start)
        {
            visit(&mut grid);
            start = grid.position;
        }
        may_be_header = line.is_empty() || line.starts_with(['#', '`']) || line.ends_with(':');
    }
}

impl<'a> Grid<'a> {
    /// The table whose rows start at `position`, if `header` is a row of labels.
    fn under(header: &'a str, text: &'a str, position: usize) -> Option<Self> {
        let header = header.trim_start_matches('\u{feff}');
        let delimiter = DELIMITERS.into_iter().find(|mark| header.contains(*mark))?;
        // Lists in code are indented or left open, and those in prose have spaces around words.
        let is_punctuation = matches!(delimiter, ',' | ';');
        if is_punctuation && (header.starts_with(' ') || header.ends_with(delimiter)) {
            return None;
        }
        let is_spaced = is_punctuation && header.contains(&format!("{delimiter} "));
        let mut labels = Vec::new();
        for cell in header.split(delimiter) {
            let label = cell.trim_matches([' ', '"', '*', '`']);
            if !is_label(label) || (is_spaced && label.contains(' ')) {
                return None;
            }
            labels.push(label);
        }
        // A line of code that is indented with tabs has one.
        if delimiter == '\t' && labels.iter().filter(|label| !label.is_empty()).count() < 2 {
            return None;
        }
        Some(Self {
            labels,
            text,
            delimiter,
            position,
        })
    }

    /// The next row's cells. The table ends at a line with no delimiter.
    pub fn next_row(&mut self) -> Option<Vec<Range<usize>>> {
        loop {
            let line = self
                .text
                .get(self.position..)?
                .split_inclusive('\n')
                .next()?;
            if is_rule(line) {
                self.position += line.len();
            } else if line.contains([self.delimiter, '"']) {
                return self.cells().filter(|cells| cells.len() > 1);
            } else {
                return None;
            }
        }
    }

    fn cells(&mut self) -> Option<Vec<Range<usize>>> {
        let mut cells = Vec::new();
        loop {
            let rest = self.text.get(self.position..)?.trim_start_matches(' ');
            let start = self.text.len() - rest.len();
            let in_quotes = self.quoted_len(rest);
            let length = self.cell_len(rest, in_quotes.unwrap_or(0));
            if cells.len() < self.labels.len() {
                cells.push(match in_quotes {
                    Some(closing) => start + 1..start + closing,
                    None => start..start + rest.get(..length)?.trim_end().len(),
                });
            }
            self.position = self.text.len().min(start + length + 1);
            if !rest.get(length..)?.starts_with(self.delimiter) {
                return Some(cells);
            }
        }
    }

    /// Where the quote closes that `cell` starts with. Only CSV quotes, and it doubles inner ones.
    fn quoted_len(&self, cell: &str) -> Option<usize> {
        if self.delimiter == '|' || !cell.starts_with('"') {
            return None;
        }
        let mut end = 1;
        loop {
            end += cell.get(end..)?.find('"')?;
            if !cell.get(end..)?.starts_with("\"\"") {
                return Some(end);
            }
            end += 2;
        }
    }

    /// Where `cell` ends, at `from` or later. Markdown escapes a `|` that is inside a cell.
    fn cell_len(&self, cell: &str, from: usize) -> usize {
        let mut previous = ' ';
        for (at, character) in cell.get(from..).unwrap_or_default().char_indices() {
            let is_escaped = character == '|' && previous == '\\';
            if character == '\n' || (character == self.delimiter && !is_escaped) {
                return from + at;
            }
            previous = character;
        }
        cell.len()
    }
}

/// Whether `line` is the one between a header and its rows, such as `|---|:-:|`.
fn is_rule(line: &str) -> bool {
    line.contains('-') && line.chars().all(|mark| "-+|: \r\n".contains(mark))
}

fn is_label(label: &str) -> bool {
    label.len() <= LONGEST_LABEL
        && label.split(' ').count() <= MOST_WORDS_IN_A_LABEL
        && label.contains('(') == label.contains(')')
        && !label.contains(['=', '{', '}', '[', ']', '"'])
}
