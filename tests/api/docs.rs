//! Runs the examples of the README, the docs and GraphiQL's tabs, and follows their links.
//!
//! Each page gets a server of its own: the demo, unless the page asks its reader for "an empty server".
//!
//! A `graphql` block must run without an error, and give the `json` block that follows it, if one
//! does. In a `console` block each `$ ` command must print what stands under it. `…` is any text.
//! A `graphql` block that starts with `# /graphql/kinds` goes to that endpoint.
//! A `yaml` block must be part of a file in `examples` or `connectors`. `ID-OF-db-1` is the ID of the demo's CI of that name.

use std::path::{Path, PathBuf};
use std::process::Command;

use regex::Regex;
use serde_json::Value;

use crate::support::*;

fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let all = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = all.filter(|path| path.extension().is_some_and(|it| it == extension)).collect();
    files.sort();
    files
}

fn pages() -> Vec<PathBuf> {
    let mut pages = ["docs", "docs/guides", "docs/reference"].map(|folder| files(folder, "md")).concat();
    pages.push("README.md".into());
    pages
}

/// What a page says outside its examples.
fn prose(page: &Path) -> String {
    Regex::new(r"(?ms)^```.*?^```").unwrap().replace_all(&std::fs::read_to_string(page).unwrap(), "").into_owned()
}

/// Those of a page's headings, as GitHub makes them.
fn anchors(page: &Path) -> Vec<String> {
    let punctuation = Regex::new(r"[^\w -]").unwrap();
    let anchor = |heading: &str| punctuation.replace_all(heading.trim(), "").to_lowercase().replace(' ', "-");
    prose(page).lines().filter(|line| line.starts_with('#')).map(|line| anchor(line.trim_start_matches('#'))).collect()
}

#[track_caller]
fn assert_like(actual: &str, expected: &str, page: &Path) {
    let pattern = expected.trim().split('…').map(regex::escape).collect::<Vec<_>>().join(".*");
    let is_alike = Regex::new(&format!("(?s)^{pattern}$")).unwrap().is_match(actual.trim());
    assert!(is_alike, "{} shows:\n{expected}\nbut the result is:\n{actual}", page.display());
}

fn run_console(server: &Server, block: &str, page: &Path) {
    let folder = Path::new(env!("CARGO_BIN_EXE_stratigraph")).parent().unwrap();
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    for step in format!("\n{}", block.replace("\\\n", "")).split("\n$ ").skip(1) {
        let (line, expected) = step.split_once('\n').unwrap_or((step, ""));
        let script = format!("exec 2>&1; {}", line.replace("http://127.0.0.1:8080", &server.url));
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &script])
            .env("PATH", &path)
            .env("STRATIGRAPH_SERVER", &server.url)
            .env("ACME_BASE_URL", format!("{}/demo/acme", server.url))
            .env("no_proxy", "127.0.0.1");
        assert_like(&run(&mut shell, "").out, expected, page);
    }
}

#[test]
#[cfg(unix)]
fn the_examples_in_the_docs_do_what_they_say() {
    let blocks = Regex::new(r"(?ms)^```(\w+)\n(.*?)^```").unwrap();
    let examples =
        ["examples", "examples/connectors", "examples/demo", "examples/kinds", "examples/relations", "connectors"]
            .map(|it| files(it, "yaml"))
            .concat();
    let examples: String = examples.iter().map(|it| std::fs::read_to_string(it).unwrap()).collect();
    for page in pages() {
        let markdown = std::fs::read_to_string(&page).unwrap();
        if !blocks.is_match(&markdown) {
            continue;
        }
        let is_empty = markdown.split_whitespace().collect::<Vec<_>>().join(" ").contains("an empty server");
        let server = Server::with(if is_empty { &[] } else { &["--demo"] });
        let cis = server.query("{ cis(orderBy: { attribute: \"__name\", descending: true }) { nodes { id name } } }");
        let with_id = |page: String, ci: &Value| page.replace(&format!("ID-OF-{}", text(&ci["name"])), text(&ci["id"]));
        let markdown = items(&cis["cis"]["nodes"]).iter().fold(markdown, with_id);
        let mut reply: Option<Value> = None;
        for (_, [language, block]) in blocks.captures_iter(&markdown).map(|found| found.extract()) {
            match (language, reply.take()) {
                ("graphql", _) if block.starts_with("# /graphql/kinds") => reply = Some(server.typed(block)),
                ("graphql", _) => reply = Some(server.query(block)),
                ("json", Some(reply)) => {
                    assert_like(&reply.to_string(), &serde_json::from_str::<Value>(block).unwrap().to_string(), &page);
                }
                ("json", None) if block.contains("\"cis\"") => {
                    let outcome =
                        server.cli(&["ingest", "-", "--layer", "example", "--create-layer", "--strict"], block);
                    assert_eq!(outcome.err, "", "{}", page.display());
                }
                ("yaml", _) => assert!(examples.contains(block), "this is in no example:\n{block}"),
                ("mermaid", _) if page.ends_with("integrations.md") => {
                    assert_eq!(server.cli(&["run", "examples/acme.yaml", "--graph"], "").out, block);
                }
                ("console", _) => run_console(&server, block, &page),
                _ => {}
            }
        }
    }
}

#[test]
fn each_link_leads_to_a_file_and_a_heading_and_the_readme_leads_to_each_page() {
    let links = Regex::new(r"\]\(([^):#]*)#?([^):]*)\)").unwrap();
    for page in pages().into_iter().chain(["CHANGELOG.md", "crates/README.md"].map(PathBuf::from)) {
        for (link, [path, anchor]) in links.captures_iter(&prose(&page)).map(|found| found.extract()) {
            let target = if path.is_empty() { page.clone() } else { page.with_file_name(path) };
            let is_there = target.exists() && (anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor));
            assert!(is_there, "{} has the link {link}", page.display());
        }
    }
    let readme = prose(Path::new("README.md"));
    for page in pages().iter().filter(|page| page.starts_with("docs")) {
        assert_has(&readme, &format!("({})", page.display()));
    }
}

#[test]
fn graphiqls_tabs_run_in_order() {
    let server = Server::start();
    let tabs =
        files("web/graphiql", "graphql").into_iter().map(|tab| server.query(&std::fs::read_to_string(tab).unwrap()));
    let [ingest, read, issues]: [Value; 3] = tabs.collect::<Vec<_>>().try_into().unwrap();
    assert_eq!(ingest["ingest"]["counts"]["cisCreated"], 2);
    assert_eq!(texts(&read["cis"]["nodes"], "/name"), ["build-1", "compiler"]);
    assert_eq!(texts(&issues["open"]["nodes"], "/kind"), ["INVALID_VALUE"]);
}

#[test]
fn the_demo_joins_its_sources_has_a_past_and_loads_again_without_a_change() {
    let mut server = Server::with(&["--demo"]);
    server.restart(&["--demo"]);
    assert_eq!((server.count("cis"), server.count("changesets"), server.count("issues")), (19, 13, 1));
    let series = server
        .cli(&["query", "--question", "critical_hosts", "--since", "30d", "--every", "15d", "--format", "csv"], "");
    let counts: Vec<_> = series.out.lines().skip(1).map(|row| row.rsplit(',').next().unwrap()).collect();
    assert_eq!(counts, ["0", "3", "2"], "{series:?}");
}
