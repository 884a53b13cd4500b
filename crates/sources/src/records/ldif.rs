//! A directory's entries in LDIF (RFC 2849), as `ldapsearch`, `slapcat` and `ldifde` write them.
//!
//! An entry is an object. Its `dn` is a text, and each other attribute is a list under its name in lower case.

use std::borrow::Cow;
use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::{HashMap, HashSet};
use jmespath::{Rcvar, Variable};
use stratigraph_model::{Error, Result, quoted};

use crate::measure::{OBJECT_BYTES, VALUE_BYTES};
use crate::strings::string;

/// Active Directory answers with `member;range=0-1499` where a group has more members than that.
const RANGE: &str = ";range=";
const MEMBER: &str = "member";
const MEMBER_OF: &str = "memberof";
/// `ldapsearch` begins so when it is going to end with its result.
const SEARCH_HEADER: &str = "# extended LDIF";

struct Entry {
    dn: String,
    attributes: BTreeMap<String, Vec<String>>,
}

#[derive(Default)]
struct Reader {
    entries: Vec<Entry>,
    is_in_entry: bool,
    awaits_result: bool,
    awaits_page: bool,
}

/// The most memory that reading the text takes.
pub fn memory_for(text: &str) -> usize {
    2 * text.len() + text.lines().count() * (OBJECT_BYTES + 2 * VALUE_BYTES)
}

pub fn read(text: &str) -> Result<Rcvar> {
    if !text.ends_with('\n') {
        return Err(Error::invalid("it ends within a line, so it may be cut. If it is whole, add a line break"));
    }
    let mut reader = Reader::default();
    for (number, line) in unfolded(text) {
        reader.add(&line).map_err(|error| error.at(format_args!("line {number}")))?;
    }
    if reader.awaits_result || reader.awaits_page {
        return Err(Error::invalid("it is cut, as it ends before the search does"));
    }
    complete_groups(&mut reader.entries);
    Ok(Rcvar::new(Variable::Array(reader.entries.into_iter().map(Entry::into_object).collect())))
}

/// The attributes of which an entry has only a part, each with a sentence that says so.
pub fn cut_attributes(entry: &Variable) -> Vec<(String, String)> {
    let names = entry.as_object().into_iter().flat_map(BTreeMap::keys);
    let cause = |name: &str| format!("the directory has cut the list {name} short. For a group, export memberOf too");
    names.filter_map(|name| name.split_once(RANGE)).map(|(name, _)| (name.to_owned(), cause(name))).collect()
}

/// Each line with those that continue it, and its number.
fn unfolded(text: &str) -> impl Iterator<Item = (usize, Cow<'_, str>)> {
    let mut lines = (1..).zip(text.lines()).peekable();
    std::iter::from_fn(move || {
        let (number, first) = lines.next()?;
        let mut line = Cow::Borrowed(first);
        while let Some((_, rest)) = lines.next_if(|(_, next)| !first.is_empty() && next.starts_with(' ')) {
            line.to_mut().push_str(&rest[1..]);
        }
        Some((number, line))
    })
}

impl Reader {
    fn add(&mut self, line: &str) -> Result<()> {
        if line.trim().is_empty() {
            self.is_in_entry = false;
            return Ok(());
        }
        if line.starts_with('#') {
            self.awaits_result |= line.trim_end() == SEARCH_HEADER;
            return Ok(());
        }
        let (name, rest) =
            line.split_once(':').ok_or_else(|| Error::invalid("expected a name, a colon and a value"))?;
        let name = name.trim().to_ascii_lowercase();
        let value = value_of(rest)?;
        let entry = self.entries.last_mut().filter(|_| self.is_in_entry);
        match (name.as_str(), entry) {
            ("dn", _) => {
                self.entries.push(Entry { dn: value, attributes: BTreeMap::new() });
                self.is_in_entry = true;
            }
            ("changetype", _) if value.eq_ignore_ascii_case("add") => {}
            ("changetype", _) => return Err(Error::invalid("it is a change, and only entries can be read")),
            (_, Some(entry)) => entry.add(&name, value),
            (_, None) => self.note(&name, &value)?,
        }
        Ok(())
    }

    /// Takes what `ldapsearch` writes between the entries.
    fn note(&mut self, name: &str, value: &str) -> Result<()> {
        match name {
            "result" if value.split(' ').next() == Some("0") => self.awaits_result = false,
            "result" => {
                return Err(Error::invalid(format_args!(
                    "the search ended with {}, so entries may be missing. ldapsearch gets past a size limit with \
                     -E pr=500/noprompt",
                    quoted(value)
                )));
            }
            "pagedresults" => self.awaits_page = !value.ends_with("cookie="),
            "version" | "search" | "control" | "ref" => {}
            _ => return Err(Error::invalid(format_args!("an entry starts with dn, and not with {}", quoted(name)))),
        }
        Ok(())
    }
}

/// `rest` is what follows the first colon. Bytes that are no text, such as a GUID, stay in base64.
fn value_of(rest: &str) -> Result<String> {
    if rest.starts_with('<') {
        return Err(Error::invalid("its value is in another file, and that is not read"));
    }
    let Some(encoded) = rest.strip_prefix(':').map(str::trim) else { return Ok(rest.trim().to_owned()) };
    let bytes = BASE64_STANDARD.decode(encoded).map_err(|_| Error::invalid("its value is not base64"))?;
    Ok(String::from_utf8(bytes).unwrap_or_else(|_| encoded.to_owned()))
}

impl Entry {
    fn add(&mut self, name: &str, value: String) {
        // This range is the whole list.
        let name = name.strip_suffix(";range=0-*").unwrap_or(name);
        self.attributes.entry(name.to_owned()).or_default().push(value);
    }

    fn values(&self, name: &str) -> impl Iterator<Item = String> {
        self.attributes.get(name).into_iter().flatten().map(|dn| dn.to_lowercase())
    }

    fn cut_members(&self) -> Option<String> {
        self.attributes.keys().find(|name| name.split_once(RANGE).is_some_and(|(name, _)| name == MEMBER)).cloned()
    }

    fn into_object(self) -> Rcvar {
        let list = |values: Vec<String>| Rcvar::new(Variable::Array(values.into_iter().map(string).collect()));
        let attributes = self.attributes.into_iter().map(|(name, values)| (name, list(values)));
        Rcvar::new(Variable::Object(attributes.chain([("dn".to_owned(), string(self.dn))]).collect()))
    }
}

/// Gives a group whose members are cut those that name it in `memberOf`, unless a known member shows that to be missing.
fn complete_groups(entries: &mut [Entry]) {
    if entries.iter().all(|entry| entry.cut_members().is_none()) {
        return;
    }
    let present: HashSet<String> = entries.iter().map(|entry| entry.dn.to_lowercase()).collect();
    let mut members: HashMap<String, Vec<String>> = HashMap::default();
    for entry in entries.iter() {
        entry.values(MEMBER_OF).for_each(|group| members.entry(group).or_default().push(entry.dn.clone()));
    }
    for group in entries {
        let Some(cut) = group.cut_members() else { continue };
        let Some(all) = members.remove(&group.dn.to_lowercase()) else { continue };
        let confirmed: HashSet<String> = all.iter().map(|dn| dn.to_lowercase()).collect();
        if group.values(&cut).all(|dn| confirmed.contains(&dn) || !present.contains(&dn)) {
            group.attributes.remove(&cut);
            group.attributes.insert(MEMBER.to_owned(), all);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn json_of(text: &str) -> String {
        read(text).map_or_else(|error| error.to_string(), |entries| entries.to_string())
    }

    #[test]
    fn lines_are_unfolded_and_decoded() {
        let text = "version: 1\r\n# a\r\n b\r\ndn: cn=a,\r\n dc=x\r\nchangetype: add\r\nCN:: SsO8cmdlbg==\r\ncn: b\r\nid:: /w==\r\n";
        assert_eq!(json_of(text), r#"[{"cn":["Jürgen","b"],"dn":"cn=a,dc=x","id":["/w=="]}]"#);
    }

    #[test]
    fn a_search_that_did_not_end_well_is_refused() {
        for (text, cause) in [
            ("dn: a\ncn: b", "ends within a line"),
            ("# extended LDIF\n\ndn: a\n\n", "it is cut"),
            ("dn: a\n\nsearch: 2\nresult: 0 Success\npagedresults: cookie=AQ==\n", "it is cut"),
            ("dn: a\n\nsearch: 2\nresult: 4 Size limit exceeded\n", r#"line 4: the search ended with "4 Size"#),
            ("dn: a\nphoto:< file:///a\n", "line 2: its value is in another file"),
            ("dn: a\nchangetype: delete\n", "line 2: it is a change"),
        ] {
            assert!(json_of(text).contains(cause), "{}", json_of(text));
        }
    }

    #[test]
    fn a_cut_group_is_completed_only_by_members_that_name_it() {
        let group = "dn: g\nmember;range=0-0: a\n\n";
        let whole = read(&format!("{group}dn: a\nmemberOf: G\n\ndn: b\nmemberOf: g\n")).unwrap().get_index(0);
        assert_eq!(whole.to_string(), r#"{"dn":"g","member":["a","b"]}"#);
        let cut = read(&format!("{group}dn: a\n\ndn: b\nmemberOf: g\n")).unwrap().get_index(0);
        assert_eq!(cut_attributes(&cut)[0].0, "member");
    }
}
