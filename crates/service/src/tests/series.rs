//! A series against the plain pictures of its times.

use stratigraph_store::testing::execute;

use super::*;

const KINDS: &str = "kinds: { Any: { where: { and: [] }, fields: { site: {} }, relations: {
    parts: { predicate: has, kind: Any }, guests: { predicate: runs_on, direction: INCOMING, kind: Any } } } }";

/// How many CIs there are, and how many ends their two relations have.
fn counts(picture: &Picture) -> Vec<String> {
    let edges: BTreeSet<_> = picture.values().flat_map(|(_, edges)| edges.keys()).map(Edge::triple).collect();
    let with = |predicate: &str| edges.iter().filter(|edge| edge.1 == predicate).count();
    let sums =
        [with("has"), with("runs_on")].map(|sum| if picture.is_empty() { String::new() } else { sum.to_string() });
    [picture.len().to_string()].into_iter().chain(sums).collect()
}

#[tokio::test]
async fn a_series_gives_at_each_time_what_the_view_was() {
    for seed in 0..6 {
        let mut story = Story::new(seed).await;
        story.test.admin().save_kinds(KINDS.to_owned(), false).await.unwrap();
        // The changesets are an hour apart, and the last was half an hour ago.
        let last = story.moments.len() as i64;
        let sql = format!("UPDATE changeset SET created_at = created_at - ({last} - number) * 3600000000 - 1800000000");
        execute(&story.test.database.url, &sql);

        for (service, every) in story.servers().await.iter().cartesian_product([1, 5]) {
            let (_, layers) = random_layers(&mut story.rng);
            let expected = (0..=15).step_by(every).collect_vec().into_iter().rev().map(|hours_ago: usize| {
                let then = story.moments.iter().rev().nth(hours_ago);
                counts(&picture(
                    &then.into_iter().flat_map(|(_, all)| layers.iter().map(|id| all[id].clone())).collect_vec(),
                ))
            });
            let request = TableRequest {
                kind: Some("Any".into()),
                sums: vec!["count(parts)".into(), "count(guests)".into()],
                since: Some("15h".into()),
                every: Some(format!("{every}h")),
                ..TableRequest::default()
            };
            let ids = Some(layers.iter().map(|id| id.to_string()).collect());
            let asked = TableQuestion { layers: ids, request, ..TableQuestion::default() };
            let table = service.session(Caller::admin("test")).viewer().table(&asked, Page::ALL).await.unwrap();
            let text = |cell: Option<OwnedValue>| cell.map(|it| it.values.concat()).unwrap_or_default();
            let found = table.rows.map(|row| row.into_iter().skip(1).map(text).collect_vec());
            assert_eq!(found.collect_vec(), expected.collect_vec(), "seed {seed}, {layers:?}");
        }
    }
}
