//! Judges replies that a program has saved or printed, for which no further page can be asked.
//!
//! They may be all the pages of one list, each but the last with its sign of more. Only a total or a count of pages
//! can show that: otherwise the next file may as well be another region's list.

use std::collections::BTreeMap;

use jmespath::Rcvar;
use stratigraph_model::{SourceIssue, quoted};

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
    came: usize,
}

impl<'a> SavedReplies<'a> {
    pub fn new(ignored: &'a [String]) -> Self {
        Self { ignored, claims: BTreeMap::new(), doubt: None }
    }

    /// `way` has the fields that lead to the list, from which so many `items` were taken.
    pub fn add(&mut self, file: &str, document: &Rcvar, way: &[&str], items: usize) {
        let mut search = Search::new(way, self.ignored);
        search.read_body(document);
        self.judge(file, search.finish(), items);
    }

    /// For a document of which nobody has said where its list is, or that it has one. Its longest is taken for that.
    pub fn add_unknown(&mut self, file: &str, document: &Rcvar) {
        let lists =
            document.as_object().into_iter().flatten().filter_map(|(name, it)| Some((it.as_array()?.len(), name)));
        let Some((items, name)) = lists.max() else { return };
        let way = [name.as_str()];
        let mut search = Search::new(&way, self.ignored);
        search.read_unknown_body(document);
        self.judge(file, search.finish(), items);
    }

    pub fn finish(self) -> Option<Doubt> {
        let unmet = self.claims.into_iter().find(|((_, stated), claim)| claim.came < *stated);
        let shortfall = unmet.map(|((unit, stated), Claim { file, place, came })| {
            let unit = if unit == Unit::Items { "items" } else { "pages" };
            let finding = format!("{} says by {place} that there are {stated} {unit}, and {came} came", quoted(&file));
            Doubt { place, finding }
        });
        self.doubt.or(shortfall)
    }

    fn judge(&mut self, file: &str, signs: Signs, items: usize) {
        let rows = signs.rows.unwrap_or(0).max(items);
        let states_its_end = signs.is_last || signs.total.is_some() || signs.page_count.is_some();
        let total = signs.total.filter(|total| total.value > rows);
        let page_count = signs.page_count.filter(|count| count.value > 1);
        let is_one_of_several = total.is_some() || page_count.is_some();
        for stated in total.into_iter().chain(signs.doubtful_total.filter(|total| total.value > rows)) {
            self.claim(file, Unit::Items, stated).came += rows;
        }
        if let Some(stated) = page_count {
            self.claim(file, Unit::Pages, stated).came += 1;
        }
        let says = |place: String, what: &str| Doubt {
            finding: format!("{} says by {place} that {what}", quoted(file)),
            place,
        };
        let cut = signs.cut.map(|place| says(place, "it lacks something"));
        let more = signs.more.filter(|_| !is_one_of_several).map(|place| says(place, "there is more"));
        let full_page = signs.page_size.filter(|size| size.value == rows && rows > 0 && !states_its_end);
        let full_page = full_page.map(|size| says(size.place, "it is one full page, so there may be more"));
        self.doubt = self.doubt.take().or(cut).or(more).or(full_page);
    }

    fn claim(&mut self, file: &str, unit: Unit, Sign { place, value }: Sign<usize>) -> &mut Claim {
        self.claims.entry((unit, value)).or_insert_with(|| Claim { file: file.to_owned(), place, came: 0 })
    }
}

impl Doubt {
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
