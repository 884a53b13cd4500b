//! Reads `Link` headers by RFC 8288: `<url>; rel="next", <url>; title="a; b"; rel="last"`.

use reqwest::header::{HeaderMap, LINK};

pub fn link_to<'a>(headers: &'a HeaderMap, wanted: &str) -> Option<&'a str> {
    let values = headers.get_all(LINK).iter().filter_map(|value| str::from_utf8(value.as_bytes()).ok());
    values.flat_map(|value| split(value, ',')).find_map(|link| {
        let (url, parameters) = link.trim().strip_prefix('<')?.split_once('>')?;
        let mut pairs = split(parameters, ';').filter_map(|parameter| parameter.split_once('='));
        let (_, relations) = pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case("rel"))?;
        let mut relations = relations.trim().trim_matches(['"', '\'']).split_whitespace();
        relations.any(|relation| relation.eq_ignore_ascii_case(wanted)).then_some(url)
    })
}

/// Splits at a `separator` that is neither within quotes nor within a URL's angle brackets.
fn split(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut closer = None;
    let mut is_escaped = false;
    text.split(move |letter: char| {
        match (closer, letter) {
            _ if is_escaped => is_escaped = false,
            (Some('"'), '\\') => is_escaped = true,
            (Some(end), _) if letter == end => closer = None,
            (None, '"') => closer = Some('"'),
            (None, '<') => closer = Some('>'),
            (None, _) => return letter == separator,
            (Some(_), _) => {}
        }
        false
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_link_is_found_however_it_is_written() {
        for (header, expected) in [
            (r#"</a?x=1,2>; rel="prev", </b?y=3;4>; title="x"; REL="last next""#, Some("/b?y=3;4")),
            ("</b>;rel=next,</c>;rel=last", Some("/b")),
            (r#"</a>; title="next"; rel="prev""#, None),
        ] {
            assert_eq!(link_to(&HeaderMap::from_iter([(LINK, header.parse().unwrap())]), "next"), expected, "{header}");
        }
    }
}
