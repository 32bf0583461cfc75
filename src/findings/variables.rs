//! Names a value as its statement does. Debug information would call it `operator[]`.

/// The target of the assignment that is nearest to a column, which counts from 1.
pub fn assigned(line: &str, column: u32) -> Option<&str> {
    let is_assignment = |&at: &usize| {
        !line[..at].ends_with(['=', '<', '>', '!']) && !line[at + 1..].starts_with(['=', '>'])
    };
    let signs = line.match_indices('=').map(|it| it.0).filter(is_assignment);
    // Compilers point at the sign, at the name in a declaration, or at the end of the statement.
    let distance = |&at: &usize| {
        let column = (column as usize).saturating_sub(1);
        let between = line.get(at.min(column)..at.max(column)).unwrap_or_default();
        (
            !(column..=column + 1).contains(&at),
            between.contains(';'),
            depth(&line[..at]),
            at.abs_diff(column),
        )
    };
    let before = line[..signs.min_by_key(distance)?].trim_end_matches(['+', '-', '*', '/']);
    ending(before.trim_end())
}

/// The function of the call at a column.
pub fn called(line: &str, column: u32) -> Option<&str> {
    let from = (column as usize).checked_sub(1)?;
    let open = from + line.get(from..)?.find('(')?;
    ending(&line[..open])
}

fn depth(text: &str) -> usize {
    (text.matches('(').count()).saturating_sub(text.matches(')').count())
}

/// The name that a text ends with, with its subscripts and members.
fn ending(text: &str) -> Option<&str> {
    let (mut depth, mut start) = (0, text.len());
    for (at, c) in text.char_indices().rev() {
        let is_in_name = c.is_alphanumeric() || "_.%:".contains(c);
        let is_arrow = text[at..].starts_with("->") || text[..at + c.len_utf8()].ends_with("->");
        let follows_name = || text[start..].starts_with(|c: char| c.is_alphabetic() || c == '*');
        match c {
            ')' if depth == 0 && follows_name() => break,
            ')' | ']' => depth += 1,
            '(' | '[' if depth > 0 => depth -= 1,
            '*' if !text[..at].ends_with(char::is_alphanumeric) => {}
            _ if depth > 0 || is_in_name || is_arrow => {}
            _ => break,
        }
        start = at;
    }
    Some(&text[start..]).filter(|it| !it.is_empty())
}

#[cfg(test)]
mod tests {
    use super::{assigned, called};

    #[test]
    fn a_value_has_the_name_that_its_statement_gives_it() {
        for (line, column, name) in [
            ("  atoms->f[i].x += a * b;", 17, "atoms->f[i].x"),
            ("for (int i = 0; i < n; i++) w[i + 1] = 0;", 38, "w[i + 1]"),
            ("double s = 0, t = s;", 15, "t"),
            ("if (a == b)*out = 1;", 17, "*out"),
            ("if (k >= 2) g%u(1:, k) = f(x, dim=1)", 36, "g%u(1:, k)"),
            ("for (; i < n; a[i] += 1) b[i] = 1;", 20, "a[i]"),
            ("u = 1/(1 + v); h = u", 13, "u"),
        ] {
            assert_eq!(assigned(line, column), Some(name), "{line}");
        }
        assert_eq!(called("x = 2 * fft::run(plan);", 9), Some("fft::run"));
        assert_eq!(assigned("return a <= b;", 3), None);
    }
}
