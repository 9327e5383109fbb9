//! One test file: its inputs, and what is odd about it.

use quick_xml::events::BytesStart;

use super::inputs::Inputs;
use super::xml::XmlDocument;
use crate::support::text;

pub const MAX_INPUTS: usize = 2_000_000;
pub const MAX_VALUE_BYTES: usize = 1 << 20;
const MAX_VIOLATIONS: usize = 10;
/// The number of bytes that [`looks_like_test`] needs.
pub const HEAD_BYTES: u64 = 4096;

/// The document type of the test files that are written.
pub const DOCTYPE: &str = "testcase PUBLIC \
    \"+//IDN sosy-lab.org//DTD test-format testcase 1.1//EN\" \
    \"https://sosy-lab.org/test-format/testcase-1.1.dtd\"";

/// Whether a file is checked against the DTD, which only `lint` has time for.
#[derive(Clone, Copy, PartialEq)]
pub enum Dtd {
    Check,
    Ignore,
}

/// The content of a test file.
pub struct TestCase {
    pub inputs: Inputs,
    /// The file claims that the test reaches the error.
    pub covers_error: bool,
    /// Why TestCov 3.7 would not take the file as a test.
    pub dropped_by_testcov: Option<&'static str>,
    /// How the file departs from the DTD, if it was checked.
    pub violations: Vec<String>,
}

/// Whether the start of a file that is not named `*.xml` looks like a test.
pub fn looks_like_test(head: &[u8]) -> bool {
    let text = XmlDocument::decode(head).text;
    text.trim_start().starts_with('<')
        && (text.contains("<testcase") || text.contains("<!DOCTYPE testcase"))
}

/// Reads a file. `Ok(None)` is well-formed XML that is no test; an error gives the cause.
pub fn parse(bytes: &[u8], dtd: Dtd) -> Result<Option<TestCase>, String> {
    let document = XmlDocument::decode(bytes);
    let mut inputs = Inputs::default();
    let mut violations = Violations::default();

    let root = document.read_children(|element, value| {
        check_limits(inputs.len() + 1, value)?;
        if dtd == Dtd::Check {
            violations.check(element, "input", &["variable", "type"]);
        }
        inputs.push(value);
        Ok(())
    })?;

    // TestCov goes by the prolog, whatever the root is called.
    let prolog_fault = prolog_fault(bytes);
    let is_declared_a_test =
        prolog_fault.is_none() && document.text.contains("<!DOCTYPE testcase ");
    if root.element.local_name().as_ref() != "testcase" && !is_declared_a_test {
        return Ok(None);
    }
    if dtd == Dtd::Check {
        violations.check(&root.element, "testcase", &["coversError"]);
    }

    let claim = root.element.try_get_attribute("coversError").ok().flatten();
    let syntax_fault = (!root.is_well_formed).then_some("it is not well-formed XML");
    Ok(Some(TestCase {
        inputs,
        covers_error: claim.is_some_and(|claim| &*claim.value == "true"),
        dropped_by_testcov: prolog_fault.or(syntax_fault),
        violations: violations.0,
    }))
}

/// Fails if the input with this number, from 1, is one too many or too long.
pub fn check_limits(number: usize, value: &str) -> Result<(), String> {
    if number > MAX_INPUTS {
        return Err(format!("has more than {MAX_INPUTS} inputs, the limit"));
    }
    if value.len() > MAX_VALUE_BYTES {
        let limit = MAX_VALUE_BYTES >> 20;
        return Err(format!(
            "input {number} is longer than the limit of {limit} MiB"
        ));
    }
    Ok(())
}

/// Says why TestCov, which compares the bytes of the first two lines, would pass the file over.
fn prolog_fault(bytes: &[u8]) -> Option<&'static str> {
    let mut lines = bytes.split_inclusive(|&byte| byte == b'\n');
    if !lines.next().is_some_and(|line| line.starts_with(b"<?xml ")) {
        return Some("line 1 does not start with `<?xml `");
    }
    if !lines.next()?.starts_with(b"<!DOCTYPE testcase ") {
        return Some("line 2 does not start with `<!DOCTYPE testcase `");
    }
    None
}

/// The first few ways in which a file departs from the DTD, each once.
#[derive(Default)]
struct Violations(Vec<String>);

impl Violations {
    /// Checks that an element has the given name, and no attributes but the `allowed` ones.
    fn check(&mut self, element: &BytesStart, name: &str, allowed: &[&str]) {
        if element.name().as_ref() != name {
            let found = text::quoted(element.name().as_ref());
            self.add(format!("<{found}> stands where <{name}> belongs"));
        }

        for attribute in element.attributes() {
            let Ok(attribute) = attribute else {
                self.add(format!("<{name}> has a malformed attribute"));
                return;
            };

            let key = attribute.key.as_ref();
            if key == "coversError" && !matches!(&*attribute.value, "true" | "false") {
                self.add("coversError is neither `true` nor `false`".to_owned());
            } else if !allowed.contains(&key) {
                let key = text::quoted(key);
                self.add(format!("<{name}> has the unknown attribute `{key}`"));
            }
        }
    }

    fn add(&mut self, violation: String) {
        if self.0.len() < MAX_VIOLATIONS && !self.0.contains(&violation) {
            self.0.push(violation);
        }
    }
}

/// The name of a new test's file, by its number from 1.
pub fn file_name(number: usize) -> String {
    format!("test-{number}.xml")
}

/// The file of a new test, in the form that TestCov insists on.
pub fn to_xml(inputs: &Inputs, covers_error: bool) -> std::io::Result<Vec<u8>> {
    let claim = covers_error.then_some(("coversError", &true as _));
    let mut bytes = Vec::new();

    crate::support::xml::document(&mut bytes, |xml| {
        xml.doctype(DOCTYPE)?;
        xml.element("testcase", claim.as_slice(), |xml| {
            inputs
                .iter()
                .try_for_each(|value| xml.verbatim("input", &[], value))
        })
    })?;
    Ok(bytes)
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
    fn bare_inputs_are_read_like_those_with_attributes() {
        let pieces = [
            "1", " 2\r\n", "", "&amp;", "é", ">", "<!--c-->", "<b>3</b>", "</x>",
        ];
        let mut chance = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut piece = || pieces[chance.usize(..pieces.len())];
            let inputs = (0..4).map(|_| format!("<input>{}</input>\n{}", piece(), piece()));
            let bare = format!("<testcase>{}</testcase>", String::from_iter(inputs));

            let read =
                |text: &str| parse(text.as_bytes(), Dtd::Ignore).map(|it| it.unwrap().inputs);
            assert_eq!(
                read(&bare),
                read(&bare.replace("<input>", "<input type=''>")),
                "{bare}"
            );
        }
    }

    #[test]
    fn every_encoding_gives_the_same_inputs() {
        let text = "<!-- licence -->\r\n<?xml version=\"1.0\" encoding=\"UTF-16\"?>\r\n<testcase><input>é</input></testcase>";
        let marked = format!("\u{feff}{text}");
        let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();

        // Without a byte-order mark, only a declaration at the very start shows UTF-16.
        let declared = text.split_once('\n').unwrap().1.encode_utf16();
        let unmarked: Vec<u8> = declared.flat_map(u16::to_le_bytes).collect();

        for bytes in [text.as_bytes(), marked.as_bytes(), &little, &big, &unmarked] {
            assert_eq!(values(bytes), ["é"]);
        }
    }

    #[test]
    fn a_declaration_of_utf_16_in_a_utf_8_file_is_ignored() {
        let text = "<?xml version='1.0' encoding='UTF-16'?><testcase><input>é</input></testcase>";

        // An editor may change the encoding and leave the declaration.
        assert_eq!(values(text.as_bytes()), ["é"]);
    }

    #[test]
    fn a_declared_encoding_is_followed() {
        let read = |encoding: &str, input: &[u8]| {
            let prolog = PROLOG.replace("?>", &format!(" encoding='{encoding}'?>"));
            let bytes = [prolog.as_bytes(), b"<testcase>", input, b"</testcase>"].concat();
            parse(&bytes, Dtd::Ignore).map(Option::unwrap)
        };

        let named = b"<input variable='gr\xf6\xdfe'>1</input>";
        let declared = read("ISO-8859-1", named).unwrap();
        assert_eq!(declared.inputs.get(0), Some("1"));
        assert_eq!(declared.dropped_by_testcov, None);

        let undeclared = read("UTF-8", named).unwrap();
        assert_eq!(undeclared.inputs.get(0), Some("1"));
        assert_eq!(
            undeclared.dropped_by_testcov,
            Some("it is not well-formed XML")
        );

        let string = read("ISO-8859-1", b"<input>\"\xe9\"</input>").unwrap();
        assert_eq!(string.inputs.get(0), Some("\"é\""));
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
