//! One test file: its inputs, and what is odd about it.

use quick_xml::events::BytesStart;

use super::xml;
use crate::support::text;

pub const MAX_INPUTS: usize = 2_000_000;
pub const MAX_VALUE_BYTES: usize = 1 << 20;

/// The values of a test, in order, as text.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Inputs {
    text: String,
    ends: Vec<u32>,
}

impl Inputs {
    pub fn push(&mut self, value: &str) {
        self.text.push_str(value);
        self.ends.push(self.text.len() as u32);
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn get(&self, index: usize) -> Option<&str> {
        let end = *self.ends.get(index)? as usize;
        Some(
            &self.text[index
                .checked_sub(1)
                .map_or(0, |before| self.ends[before] as usize)..end],
        )
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).filter_map(|index| self.get(index))
    }

    /// Roughly the memory that it holds.
    pub fn bytes(&self) -> usize {
        64 + self.text.capacity() + 4 * self.ends.capacity()
    }
}

impl<'a> FromIterator<&'a str> for Inputs {
    fn from_iter<T: IntoIterator<Item = &'a str>>(values: T) -> Inputs {
        let mut inputs = Inputs::default();
        values.into_iter().for_each(|value| inputs.push(value));
        inputs
    }
}

/// Whether a file is checked against the DTD, which only `lint` has time for.
#[derive(Clone, Copy, PartialEq)]
pub enum Dtd {
    Check,
    Ignore,
}

pub struct TestCase {
    pub inputs: Inputs,
    pub covers_error: bool,
    /// Why TestCov 3.7 would not take the file as a test.
    pub dropped_by_testcov: Option<&'static str>,
    /// How it departs from the DTD, if that was asked for.
    pub violations: Vec<String>,
}

/// Whether the start of a file that is not named `*.xml` looks like a test.
pub fn looks_like_test(head: &[u8]) -> bool {
    let (text, _) = xml::decode(head);
    text.trim_start().starts_with('<')
        && (text.contains("<testcase") || text.contains("<!DOCTYPE testcase"))
}

/// TestCov looks at the first two lines as bytes.
fn prolog_fault(bytes: &[u8]) -> Option<&'static str> {
    let mut lines = bytes.split_inclusive(|&byte| byte == b'\n');
    if !lines.next().is_some_and(|line| line.starts_with(b"<?xml ")) {
        return Some("line 1 does not start with `<?xml `");
    }
    let second = lines.next()?;
    (!second.starts_with(b"<!DOCTYPE testcase "))
        .then_some("line 2 does not start with `<!DOCTYPE testcase `")
}

fn check_element(
    element: &BytesStart,
    name: &str,
    attributes: &[&str],
    violations: &mut Vec<String>,
) {
    let mut report = |violation: String| {
        if violations.len() < 10 && !violations.contains(&violation) {
            violations.push(violation);
        }
    };
    if element.name().as_ref() != name {
        report(format!(
            "<{}> stands where <{name}> belongs",
            text::quoted(element.name().as_ref())
        ));
    }
    for attribute in element.attributes() {
        match attribute {
            Ok(found)
                if found.key.as_ref() == "coversError"
                    && !matches!(&*found.value, "true" | "false") =>
            {
                report("coversError is neither `true` nor `false`".to_owned());
            }
            Ok(found) if attributes.contains(&found.key.as_ref()) => {}
            Ok(found) => report(format!(
                "<{name}> has the unknown attribute `{}`",
                text::quoted(found.key.as_ref())
            )),
            Err(_) => return report(format!("<{name}> has a malformed attribute")),
        }
    }
}

/// Reads a file. `Ok(None)` is well-formed XML that is no test; an error gives the cause.
pub fn parse(bytes: &[u8], dtd: Dtd) -> Result<Option<TestCase>, String> {
    let check_dtd = dtd == Dtd::Check;
    let (document, repaired) = xml::decode(bytes);
    let (mut inputs, mut violations) = (Inputs::default(), Vec::new());
    let root = xml::children(&document, |element, value| {
        if inputs.len() == MAX_INPUTS {
            return Err(format!("has more than {MAX_INPUTS} inputs, the limit"));
        }
        if value.len() > MAX_VALUE_BYTES {
            return Err(format!(
                "input {} is longer than the limit of {} MiB",
                inputs.len() + 1,
                MAX_VALUE_BYTES >> 20
            ));
        }
        if check_dtd {
            check_element(element, "input", &["variable", "type"], &mut violations);
        }
        inputs.push(value);
        Ok(())
    })?;
    let prolog_fault = prolog_fault(bytes);
    let declared_a_test = prolog_fault.is_none() && document.contains("<!DOCTYPE testcase ");
    if root.element.local_name().as_ref() != "testcase" && !declared_a_test {
        return Ok(None);
    }
    if check_dtd {
        check_element(&root.element, "testcase", &["coversError"], &mut violations);
    }
    let claim = root.element.try_get_attribute("coversError").ok().flatten();
    Ok(Some(TestCase {
        inputs,
        covers_error: claim.is_some_and(|claim| &*claim.value == "true"),
        dropped_by_testcov: prolog_fault
            .or((repaired || root.sloppy).then_some("it is not well-formed XML")),
        violations,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROLOG: &str = "<?xml version=\"1.0\"?>\n<!DOCTYPE testcase SYSTEM \"testcase.dtd\">\n";

    fn values(bytes: &[u8]) -> Vec<String> {
        parse(bytes, Dtd::Ignore)
            .unwrap()
            .unwrap()
            .inputs
            .iter()
            .map(str::to_owned)
            .collect()
    }

    #[test]
    fn text_is_decoded_and_trimmed() {
        let body = "<testcase><input>\n 1<!-- c -->2 </input><x><![CDATA['<']]></x><input>&#39;&amp;'</input>\
                    <input>'<'</input><input/><input>7<b>8</b>9</input></testcase>";
        assert_eq!(
            values(format!("{PROLOG}{body}").as_bytes()),
            ["12", "'<'", "'&'", "'<'", "", "7"]
        );
    }

    #[test]
    fn every_encoding_gives_the_same_inputs() {
        let text = "<!-- licence -->\r\n<?xml version=\"1.0\" encoding=\"UTF-16\"?>\r\n<testcase><input>é</input></testcase>";
        for mark in ["", "\u{feff}"] {
            let text = format!("{mark}{text}");
            let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [text.as_bytes(), &little, &big] {
                assert_eq!(values(bytes), ["é"]);
            }
        }
        assert_eq!(values(b"<?xml version='1.0' encoding='ISO-8859-1'?><testcase><input>\xe9</input></testcase>"), ["é"]);
    }

    #[test]
    fn damage_has_a_cause() {
        let deep = format!("<testcase>{}", "<a>".repeat(100));
        for (body, cause) in [
            ("<testcase><input>1</input>", "cut off"),
            ("<testcase><input>1</x></testcase>", "line 3"),
            ("<testcase><input>&big;</input></testcase>", "entity &big;"),
            ("<testcase/><testcase/>", "more than one root"),
            (&deep, "nested more than 64"),
        ] {
            let found = parse(format!("{PROLOG}{body}").as_bytes(), Dtd::Ignore)
                .err()
                .unwrap();
            assert!(found.contains(cause), "{found}");
        }
    }

    #[test]
    fn other_documents_are_no_tests() {
        assert!(
            parse(
                b"<?xml version=\"1.0\"?>\n<graphml><key/></graphml>",
                Dtd::Ignore
            )
            .unwrap()
            .is_none()
        );
    }
}
