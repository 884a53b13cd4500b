//! Judges replies that a program has saved or printed, for which no further page can be asked.
//!
//! They may be all the pages of one list, each but the last with its sign of more. Only a total or a count of pages
//! can show that: otherwise the next file may as well be another region's list.

use std::collections::BTreeMap;

use foldhash::HashSet;
use jmespath::Rcvar;
use stratigraph_model::{SourceIssue, quoted};
use xxhash_rust::xxh3::xxh3_128;

use super::holder::Holder;
use super::{Search, Sign, Signs};

pub struct SavedReplies<'a> {
    ignored: &'a [String],
    /// Replies that state the same number are taken for pages of one list.
    claims: BTreeMap<(Unit, usize), Claim>,
    doubt: Option<Doubt>,
}

/// Why the replies may not have all of their list.
pub struct Doubt {
    pub place: String,
    /// It names the file and the place, and continues no sentence.
    pub finding: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Unit {
    Items,
    Pages,
}

struct Claim {
    file: String,
    place: String,
    /// How many items or pages came. One that was saved twice counts once.
    came: usize,
    rows: HashSet<u128>,
    /// Some page has no sign of more. The first pages of two regions may add up to a total too.
    has_last_page: bool,
}

/// One reply that states more than it has.
struct Page<'a> {
    file: &'a str,
    rows: &'a [Rcvar],
    may_be_last: bool,
}

impl<'a> SavedReplies<'a> {
    pub fn new(ignored: &'a [String]) -> Self {
        Self { ignored, claims: BTreeMap::new(), doubt: None }
    }

    /// `way` has the fields that lead to the list, from which the `items` were taken.
    pub fn add(&mut self, file: &str, document: &Rcvar, way: &[&str], items: &[Rcvar]) {
        // A tool that follows pages may print them as one list.
        let is_a_page = |page: &Rcvar| page.as_object().is_some_and(|it| Holder::on_the_way(it) == Holder::Envelope);
        if let Some(pages) = document.as_array().filter(|pages| !way.is_empty() && pages.iter().all(is_a_page)) {
            return pages.iter().for_each(|page| self.add(file, page, way, &[]));
        }
        let mut search = Search::new(way, self.ignored);
        search.read_body(document);
        self.judge(file, search.finish(), items);
    }

    /// For a document of which nobody has said where its list is, or that it has one. Its longest is taken for that.
    pub fn add_unknown(&mut self, file: &str, document: &Rcvar) {
        let lists =
            document.as_object().into_iter().flatten().filter_map(|(name, it)| Some((it.as_array()?.len(), name)));
        let Some((_, name)) = lists.max() else { return };
        let way = [name.as_str()];
        let mut search = Search::new(&way, self.ignored);
        search.read_body_as(document, Holder::Record);
        self.judge(file, search.finish(), &[]);
    }

    pub fn finish(self) -> Option<Doubt> {
        let mut claims = self.claims.into_iter();
        self.doubt.or_else(|| claims.find_map(|((unit, stated), claim)| claim.doubt(unit, stated)))
    }

    fn judge(&mut self, file: &str, signs: Signs, items: &[Rcvar]) {
        let as_sent = signs.list.as_ref().and_then(|list| list.as_array());
        let rows = as_sent.filter(|list| list.len() >= items.len()).map_or(items, Vec::as_slice);
        let states_its_end = signs.is_last || signs.total.is_some() || signs.page_count.is_some();
        let total = signs.total.filter(|total| total.value > rows.len());
        let doubtful_total = signs.doubtful_total.filter(|total| total.value > rows.len());
        let page_count = signs.page_count.filter(|count| count.value > 1);
        let is_one_of_several = total.is_some() || page_count.is_some();

        let page = Page { file, rows, may_be_last: signs.more.is_none() };
        total.into_iter().chain(doubtful_total).for_each(|stated| self.count(&page, Unit::Items, stated));
        page_count.into_iter().for_each(|stated| self.count(&page, Unit::Pages, stated));

        let cut = signs.cut.map(|place| Doubt::new(file, place, "it lacks something"));
        let more = signs.more.filter(|_| !is_one_of_several).map(|place| Doubt::new(file, place, "there is more"));
        let full_page = signs.page_size.filter(|size| size.value == rows.len() && !rows.is_empty() && !states_its_end);
        let full_page = full_page.map(|size| Doubt::new(file, size.place, "it is one full page, so there may be more"));
        self.doubt = self.doubt.take().or(cut).or(more).or(full_page);
    }

    fn count(&mut self, page: &Page, unit: Unit, Sign { place, value }: Sign<usize>) {
        let first =
            || Claim { file: page.file.to_owned(), place, came: 0, rows: HashSet::default(), has_last_page: false };
        let claim = self.claims.entry((unit, value)).or_insert_with(first);
        let new_rows = page.rows.iter().filter(|row| !claim.rows.contains(&identity_of(row))).count();
        claim.rows.extend(page.rows.iter().map(identity_of));
        claim.has_last_page |= page.may_be_last;
        claim.came += match unit {
            Unit::Items => new_rows,
            Unit::Pages => usize::from(new_rows > 0 || page.rows.is_empty()),
        };
    }
}

/// By its `id` if it has one, as a row with a live field is never the same twice.
fn identity_of(row: &Rcvar) -> u128 {
    let id = row.get_field("id");
    xxh3_128(if id.is_null() { row } else { &id }.to_string().as_bytes())
}

impl Claim {
    fn doubt(self, unit: Unit, stated: usize) -> Option<Doubt> {
        let Self { file, place, came, has_last_page, .. } = self;
        let unit = if unit == Unit::Items { "items" } else { "pages" };
        let lack = match () {
            () if came < stated => format!("{came} came"),
            () if !has_last_page => "each page says that there is more".to_owned(),
            () => return None,
        };
        Some(Doubt::new(&file, place, &format!("there are {stated} {unit}, and {lack}")))
    }
}

impl Doubt {
    fn new(file: &str, place: String, statement: &str) -> Self {
        Self { finding: format!("{} says by {place} that {statement}", quoted(file)), place }
    }

    /// For an ingest of files. An issue is read in the API and on the command line alike, so it has the words of both.
    pub fn into_issue(self) -> SourceIssue {
        let message = format!(
            "{}, so this ingest removed no CI. Send the whole list. If {} means something else, name it with \
             --ignore-sign, which is ignoreSign in the API.",
            self.finding, self.place
        );
        SourceIssue { subject: "sign of more".to_owned(), message }
    }
}
