//! Follows the manual's links to files of the project, and to headings in them.

use std::fs;
use std::path::Path;

use crate::{ROOT, pages};

/// The lines of a page that lie outside its blocks of code.
fn prose(page: &str) -> impl Iterator<Item = &str> {
    page.split("```").step_by(2).flat_map(str::lines)
}

/// The name by which a link leads to a heading.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|&letter| letter.is_alphanumeric() || letter == '-' || letter == '_').collect()
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (file, heading) = link.split_once('#').unwrap_or((link, ""));
    let path = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    if heading.is_empty() {
        return path.exists();
    }
    let text = fs::read_to_string(path).unwrap_or_default();
    prose(&text).any(|line| line.starts_with('#') && anchor(line) == heading)
}

#[test]
fn every_link_leads_to_a_file_or_a_heading() {
    let mut followed = 0;
    let mut broken = Vec::new();
    for (page, text) in pages() {
        let links = prose(&text).flat_map(|line| line.split("](").skip(1)).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("https://")) {
            followed += 1;
            if !leads_somewhere(&page, link) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(followed > 200 && broken.is_empty(), "of {followed} links, these are broken: {broken:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    let readme = fs::read_to_string(Path::new(ROOT).join("README.md")).unwrap();
    for (page, _) in pages().iter().filter(|(page, _)| page.parent().unwrap().ends_with("docs")) {
        let link = format!("(docs/{})", page.file_name().unwrap().display());
        assert!(readme.contains(&link), "the README lacks {link}");
    }
}
